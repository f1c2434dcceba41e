import js from "@eslint/js";
import globals from "globals";

const rules = {
  ...js.configs.recommended.rules,
  eqeqeq: "error",
  "no-shadow": "error",
  "no-var": "error",
  "prefer-const": "error",
};

export default [
  { ignores: ["build*/", "sysroot/", "test/readers/installed/"] },
  {
    files: ["cli/view/page/*.js"],
    languageOptions: { sourceType: "script", globals: globals.browser },
    rules: {
      ...rules,
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
          property,
          message: "Names from a trace must never be parsed as markup.",
        })),
      ],
    },
  },
  { files: ["test/readers/*.mjs"], languageOptions: { globals: globals.node }, rules },
];

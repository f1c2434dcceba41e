import css from "@eslint/css";
import js from "@eslint/js";
import html from "@html-eslint/eslint-plugin";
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
  {
    files: ["cli/view/page/*.css"],
    plugins: { css },
    language: "css/css",
    rules: {
      "css/no-empty-blocks": "error",
      "css/no-invalid-at-rules": "error",
      "css/no-invalid-properties": ["error", { allowUnknownVariables: true }],
    },
  },
  {
    files: ["cli/view/page/*.html"],
    plugins: { html },
    language: "html/html",
    rules: {
      "html/no-duplicate-attrs": "error",
      "html/no-duplicate-id": "error",
      "html/no-obsolete-tags": "error",
      "html/require-closing-tags": "error",
    },
  },
  { files: ["test/readers/*.mjs"], languageOptions: { globals: globals.node }, rules },
];

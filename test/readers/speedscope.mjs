// node speedscope.mjs FILE...
//
// Checks each file against speedscope's schema, opens it in speedscope, and prints as JSON the
// total and self time that its table shows for each function.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import Ajv from "ajv";
import { withBrowser } from "./browser.mjs";

const RELEASE = fileURLToPath(new URL("node_modules/speedscope/dist/release/", import.meta.url));
const readJson = (file) => JSON.parse(readFileSync(file));
const validate = new Ajv().compile(readJson(`${RELEASE}file-format-schema.json`));
const tables = [];

await withBrowser(async (open) => {
  for (const file of process.argv.slice(2)) {
    assert.ok(validate(readJson(file)), JSON.stringify(validate.errors));
    const page = await open(`${RELEASE}index.html`);
    await page.setInputFiles("input[type=file]", file);
    await page.getByText("Sandwich").first().click();
    const rows = page.locator("tr:has(td)");
    await rows.first().waitFor();

    const table = {};
    for (const row of await rows.all()) {
      const [total, self, name] = await row.locator("td").allTextContents();
      table[name] = [total, self].map((cell) => cell.split(" ")[0]);
    }
    tables.push(table);
  }
});
console.log(JSON.stringify(tables));

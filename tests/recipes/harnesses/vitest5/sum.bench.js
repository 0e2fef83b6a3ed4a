import { test } from "vitest";
import { brief, sum } from "../sum.mjs";

test("numbers", async ({ bench }) => {
  await bench("sum", sum).run(brief);
});

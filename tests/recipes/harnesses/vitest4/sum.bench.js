import { bench, describe } from "vitest";
import { brief, sum } from "../sum.mjs";

describe("numbers", () => {
  bench("sum", sum, brief);
});

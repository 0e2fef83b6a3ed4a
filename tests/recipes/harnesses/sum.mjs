import { readFileSync } from "node:fs";

const numbers = new Float64Array(Number(readFileSync(new URL("size", import.meta.url))));
export const brief = { time: 30, iterations: 5, warmupTime: 10, warmupIterations: 2 };
export const sum = () => numbers.reduce((total, number) => total + number);

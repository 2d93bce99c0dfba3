import { expect, test } from "vitest";
import { Survey } from "../doctor/survey.js";
import { healthFamilies } from "./health.js";

test.each([
  [true, [0, 0, 0]],
  [false, []],
])("findings are counted only where claims were read: %s", (wasRead, counts) => {
  const families = healthFamilies(new Survey([], { from: "cluster", wasRead: () => wasRead }));
  expect(families.find(({ name }) => name === "stowage_findings").values.map(({ value }) => value)).toEqual(counts);
});

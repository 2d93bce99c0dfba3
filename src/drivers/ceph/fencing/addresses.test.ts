import { expect, test } from "vitest";
import { addressIn, contains, parseCidr } from "./addresses.js";

test.each([
  ["10.0.0.1", "10.0.0.1"],
  ["v1:10.0.0.1:0/3816", "10.0.0.1"],
  ["10.0.0.1/32", "10.0.0.1"],
  ["[FD00:0::1]:0/12", "fd00::1"],
  ["fd00::1:6789", "fd00::1:6789"],
  ["0.0.0.0:0/0", undefined],
  ["node-1", undefined],
  ["", undefined],
])("the address in %j is %s", (text, address) => expect(addressIn(text)).toBe(address));

test("a network holds its own addresses only", () => {
  expect(contains("10.0.0.1/32", "10.0.0.11")).toBe(false);
  expect(contains("10.0.0.0/24", "10.0.0.11")).toBe(true);
  expect(contains("10.0.0.0/24", "fd00::1")).toBe(false);
});

test.each(["10.0.0.1", "10.0.0.1/0", "10.0.0.1/33", "0.0.0.0/8", "-h/32"])("%s cannot be fenced", (text) => {
  expect(() => parseCidr(text)).toThrow("InvalidArgument");
});

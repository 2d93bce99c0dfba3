import { type Format, labelValue, qualifiedName } from "./formats.js";
import type { LabelSelector, Requirement } from "./objects.js";
import { badRequest } from "./status.js";

const TOKEN = /!=|==|[!=<>(),]|[^\s!=<>(),]+/g;
const SYMBOL = /^[!=<>(),]/;
const OPERATORS = new Map<string, Requirement["operator"]>([
  ["in", "In"],
  ["notin", "NotIn"],
  ["=", "In"],
  ["==", "In"],
  ["!=", "NotIn"],
  [">", "Gt"],
  ["<", "Lt"],
]);

/** Reads a label selector as a URL or `kubectl -l` gives it, such as "tier in (gold),!team". */
export function parseLabelSelector(text: string): LabelSelector {
  const tokens = [...(text.match(TOKEN) ?? [])].reverse();
  const matchExpressions: Requirement[] = [];
  while (tokens.length > 0) {
    if (matchExpressions.length > 0 && !take(tokens, ",")) throw unexpected(tokens, "',' or 'end of string'");
    matchExpressions.push(takeRequirement(tokens));
  }
  return { matchExpressions };
}

function unparsable(why: string): Error {
  return badRequest(`unable to parse requirement: ${why}`);
}

function unexpected(tokens: string[], expected: string): Error {
  return unparsable(`found '${tokens.at(-1) ?? ""}', expected: ${expected}`);
}

function take(tokens: string[], symbol: string): boolean {
  return tokens.at(-1) === symbol && tokens.pop() !== undefined;
}

/** The next word, or "" if a symbol or the end comes next. */
function takeWord(tokens: string[], format: Format): string {
  if (SYMBOL.test(tokens.at(-1) ?? ",")) return "";
  const word = tokens.pop() ?? "";
  const faults = format(word);
  if (faults.length > 0) throw unparsable(`Invalid value: ${JSON.stringify(word)}: ${faults.join("; ")}`);
  return word;
}

function takeRequirement(tokens: string[]): Requirement {
  const isNegated = take(tokens, "!");
  const key = takeWord(tokens, qualifiedName);
  if (!key) throw unexpected(tokens, "identifier");
  const symbol = tokens.at(-1) ?? ",";
  if (isNegated || symbol === ",") return { key, operator: isNegated ? "DoesNotExist" : "Exists" };
  const operator = OPERATORS.get(symbol);
  if (!operator) throw unexpected(tokens, "in, notin, =, ==, !=, gt, lt");
  tokens.pop();
  if (SYMBOL.test(symbol)) {
    const value = takeWord(tokens, labelValue);
    if ((operator === "Gt" || operator === "Lt") && !/^\d+$/.test(value)) {
      throw unparsable("for 'Gt', 'Lt' operators, the value must be an integer");
    }
    return { key, operator, values: [value] };
  }
  if (!take(tokens, "(")) throw unexpected(tokens, "'('");
  const values = [takeWord(tokens, labelValue)];
  while (take(tokens, ",")) values.push(takeWord(tokens, labelValue));
  if (!take(tokens, ")")) throw unexpected(tokens, "',' or ')'");
  return { key, operator, values };
}

function formatRequirement({ key, operator, values = [] }: Requirement): string {
  switch (operator) {
    case "Exists":
      return key;
    case "DoesNotExist":
      return `!${key}`;
    case "Gt":
      return `${key}>${values[0]}`;
    case "Lt":
      return `${key}<${values[0]}`;
    default:
      return `${key} ${operator.toLowerCase()} (${values.toSorted().join(",")})`;
  }
}

/** The text that `parseLabelSelector` reads, ordered by key. */
export function formatLabelSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  return [
    ...Object.entries(matchLabels).map(([key, value]) => ({ key, text: `${key}=${value}` })),
    ...matchExpressions.map((requirement) => ({ key: requirement.key, text: formatRequirement(requirement) })),
  ]
    .sort((a, b) => (a.key < b.key ? -1 : a.key > b.key ? 1 : 0))
    .map(({ text }) => text)
    .join(",");
}

export interface FieldRequirement {
  field: string;
  value: string;
  isNegated: boolean;
}

/** Reads a field selector, such as "spec.nodeName=node-1,status.phase!=Failed". A backslash escapes `\`, `,` and `=`. */
export function parseFieldSelector(text: string): FieldRequirement[] {
  return [...(text.match(/(?:\\.?|[^\\,])+/gs) ?? [])].map((term) => {
    const [, field, operator, value = ""] = /^(.*?)(!=|==|=)(.*)$/s.exec(term) ?? [];
    if (field === undefined) throw badRequest(`invalid selector: '${text}'; can't understand '${term}'`);
    if (/[\\=]/.test(value.replace(/\\[\\,=]/g, ""))) {
      throw badRequest(`invalid field selector: unescaped character or invalid escape sequence in value: ${value}`);
    }
    return { field, value: value.replace(/\\(.)/g, "$1"), isNegated: operator === "!=" };
  });
}

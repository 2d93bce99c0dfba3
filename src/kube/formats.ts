/** Says each way in which a text breaks a format, in Kubernetes' words. */
export type Format = (text: string) => readonly string[];

const FINE: readonly string[] = [];

function pattern(source: string, longest: number, rule: string, examples: string[], unit = "characters"): Format {
  const regex = new RegExp(`^(?:${source})$`);
  const shown = examples.map((example) => `'${example}', `).join(" or ");
  const mismatch = `${rule} (e.g. ${shown}regex used for validation is '${source}')`;
  const overlong = `must be no more than ${longest} ${unit}`;
  return (text) => {
    if (text.length > longest) return regex.test(text.slice(0, 4096)) ? [overlong] : [overlong, mismatch];
    return regex.test(text) ? FINE : [mismatch];
  };
}

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const ENDS = "must start and end with an alphanumeric character";
const NAME_RULE = `consist of alphanumeric characters, '-', '_' or '.', and ${ENDS}`;

export const dnsSubdomain = pattern(
  `${LABEL}(\\.${LABEL})*`,
  253,
  `a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', and ${ENDS}`,
  ["example.com"],
);

const undottedLabel = pattern(
  LABEL,
  63,
  `a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and ${ENDS}`,
  ["my-name", "123-abc"],
);

export const dnsLabel: Format = (text) =>
  text.includes(".") && dnsSubdomain(text).length === 0 ? ["must not contain dots"] : undottedLabel(text);

export const dns1035Label = pattern(
  "[a-z]([-a-z0-9]*[a-z0-9])?",
  63,
  "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character",
  ["my-name", "abc-123"],
);

export const labelValue = pattern(`(${NAME})?`, 63, `a valid label must be an empty string or ${NAME_RULE}`, [
  "MyValue",
  "my_value",
  "12345",
]);

const namePart = pattern(NAME, 63, `must ${NAME_RULE}`, ["MyName", "my.name", "123-abc"]);

/** The key of a label or annotation, such as "example.com/tier". */
export const qualifiedName: Format = (text) => {
  const slash = text.indexOf("/");
  const name = text.slice(slash + 1);
  if (name.includes("/")) {
    return [
      `a qualified name ${namePart("")} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`,
    ];
  }
  const ofPrefix = slash < 0 ? FINE : slash === 0 ? ["must be non-empty"] : dnsSubdomain(text.slice(0, slash));
  const ofName = name ? namePart(name) : ["must be non-empty", ...namePart(name)];
  if (ofPrefix.length + ofName.length === 0) return FINE;
  return [...ofPrefix.map((fault) => `prefix part ${fault}`), ...ofName.map((fault) => `name part ${fault}`)];
};

const keyCharacters = pattern(
  "[-._a-zA-Z0-9]+",
  253,
  "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
  ["key.name", "KEY_NAME", "key-name"],
);

/** The key of a ConfigMap or Secret, which becomes a file's name. */
export const configKey: Format = (text) => {
  if (text === "." || text === "..") return [`must not be '${text}'`];
  return text.startsWith("..") ? ["must not start with '..'"] : keyCharacters(text);
};

/** Any name that can stand in a URL's path. */
export const pathSegment: Format = (text) => {
  if (text === "." || text === "..") return [`may not be '${text}'`];
  return ["/", "%"]
    .filter((character) => text.includes(character))
    .map((character) => `may not contain '${character}'`);
};

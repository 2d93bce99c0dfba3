/* The one comment that the action keeps on a pull request. */

export interface Thread {
  api: string;
  /** OWNER/NAME. */
  repository: string;
  number: number;
  token: string;
}

interface Comment {
  id: number;
  body?: string;
  user?: { login: string; type: string };
}

const PAGE = 100;
const LONGEST = 65_000;
const CUT = "\n\nThe rest does not fit here. The job's summary has all of it.";

function send({ api, token }: Thread, method: string, path: string, body?: object): Promise<Response> {
  return fetch(api + path, {
    method,
    headers: { authorization: `Bearer ${token}`, accept: "application/vnd.github+json" },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(30_000),
  });
}

async function answerTo(thread: Thread, method: string, path: string, body?: object): Promise<unknown> {
  const response = await send(thread, method, `/repos/${thread.repository}/issues/${path}`, body);
  if (!response.ok) throw new Error(`GitHub answered ${response.status}`);
  return response.json();
}

/** Anyone can copy the marker into a comment, and could then rewrite the report in it. */
async function ownComment(thread: Thread, marker: string): Promise<Comment | undefined> {
  // A workflow's or an app's token belongs to no user, and writes as a bot.
  const response = await send(thread, "GET", "/user");
  const { login } = (response.ok ? await response.json() : {}) as { login?: string };
  const isOurs = ({ user }: Comment): boolean => (login ? user?.login === login : user?.type === "Bot");
  for (let page = 1; ; page++) {
    const comments = (await answerTo(
      thread,
      "GET",
      `${thread.number}/comments?per_page=${PAGE}&page=${page}`,
    )) as Comment[];
    const found = comments.find((comment) => isOurs(comment) && comment.body?.startsWith(marker));
    if (found || comments.length < PAGE) return found;
  }
}

export async function keepComment(thread: Thread, name: string, text: string): Promise<void> {
  const marker = `<!-- stowage ${encodeURIComponent(name)} -->\n`;
  const body = marker + (text.length > LONGEST ? text.slice(0, text.lastIndexOf("\n", LONGEST)) + CUT : text);
  const own = await ownComment(thread, marker);
  await (own
    ? answerTo(thread, "PATCH", `comments/${own.id}`, { body })
    : answerTo(thread, "POST", `${thread.number}/comments`, { body }));
}

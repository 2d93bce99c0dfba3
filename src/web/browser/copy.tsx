import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icons.js";

const TOLD_FOR_MS = 2000;

/** Gives what a button should say of its last attempt, for a moment, and the function that copies. */
function useCopying(): [outcome: string | undefined, copy: (text: string) => Promise<void>] {
  const [outcome, setOutcome] = useState<string>();
  const copy = async (text: string): Promise<void> => {
    setOutcome(
      await navigator.clipboard.writeText(text).then(
        () => "Copied",
        () => "Not allowed",
      ),
    );
    setTimeout(() => setOutcome(undefined), TOLD_FOR_MS);
  };
  return [outcome, copy];
}

export function CopyLink(): JSX.Element {
  const [outcome, copy] = useCopying();
  return (
    <button type="button" class="button quiet" onClick={() => copy(location.href)} aria-live="polite">
      <Icon name="link" />
      <span class="roomy">{outcome ?? "Copy link"}</span>
    </button>
  );
}

/** Lines for a shell, with a button that copies these and no others. */
export function Command({ text, purpose }: { text: string; purpose: string }): JSX.Element {
  const [outcome, copy] = useCopying();
  return (
    <div class="command">
      <pre>{text}</pre>
      <button type="button" class="button" onClick={() => copy(text)} aria-live="polite">
        {outcome ?? "Copy"}
        <span class="unseen"> {purpose}</span>
      </button>
    </div>
  );
}

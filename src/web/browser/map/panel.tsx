import type { ComponentChildren, JSX } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { Icon } from "../icons.js";
import { amendRoute } from "../route.js";

function close(): void {
  // Focus goes back to what opened the panel, so that it is not lost with it.
  document
    .querySelector<HTMLElement>('.card[aria-pressed="true"], [aria-expanded="true"]')
    ?.focus({ preventScroll: true });
  amendRoute({ object: undefined, findings: undefined, trash: undefined, tab: undefined });
}

export function Panel({
  kicker,
  title,
  subject,
  children,
}: {
  kicker: string;
  title: string;
  /** The panel takes the focus when it opens, and again whenever this changes. */
  subject?: string;
  children: ComponentChildren;
}): JSX.Element {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    // Not from someone who is typing a search, or choosing a namespace.
    if (!document.activeElement?.matches("input, select")) heading.current?.focus({ preventScroll: true });
  }, [subject]);
  useEffect(() => {
    const onKey = ({ key }: KeyboardEvent): unknown => key === "Escape" && close();
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
  return (
    <aside class="panel" aria-label={`${kicker}: ${title}`}>
      <div class="panel-head">
        <div>
          <p class="kicker">{kicker}</p>
          <h2 ref={heading} tabIndex={-1}>
            {title}
          </h2>
        </div>
        <button type="button" class="button quiet" aria-label="Close" onClick={close}>
          <Icon name="gone" />
        </button>
      </div>
      {children}
    </aside>
  );
}

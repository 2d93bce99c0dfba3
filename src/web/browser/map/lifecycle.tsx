import type { JSX } from "preact";
import type { Detail } from "../../shapes.js";

type Lifecycle = NonNullable<Detail["lifecycle"]>;

interface Machine {
  /** Each with its column and row, and what leads out of it. */
  states: Record<string, [column: number, row: number, next: string]>;
  moves: [from: string, to: string][];
}

const MACHINES: Record<Lifecycle["of"], Machine> = {
  claim: {
    states: {
      Pending: [0, 0, "It turns Bound once a volume is found or made for it."],
      Bound: [1, 0, "It turns Lost if its volume disappears. Deleted, it is Terminating until no pod uses it."],
      Lost: [2, 0, "It turns Bound again if a volume of that name comes back for it."],
      Terminating: [1, 1, "It goes once no pod uses it and its finalizers let go. That cannot be called off."],
      Gone: [2, 1, ""],
    },
    moves: [
      ["Pending", "Bound"],
      ["Bound", "Lost"],
      ["Pending", "Terminating"],
      ["Bound", "Terminating"],
      ["Lost", "Terminating"],
      ["Terminating", "Gone"],
    ],
  },
  volume: {
    states: {
      Pending: [0, 0, "It turns Available once the binder has seen it."],
      Available: [1, 0, "It turns Bound when a claim takes it."],
      Bound: [2, 0, "It turns Released when its claim is gone, and its reclaim policy then decides about the disk."],
      Released: [1, 1, "Under Delete it goes, with its disk. Under Retain it waits until its claimRef is changed."],
      Failed: [0, 1, "Reclaiming it did not work, and it waits for an administrator."],
      Gone: [2, 1, ""],
    },
    moves: [
      ["Pending", "Available"],
      ["Available", "Bound"],
      ["Bound", "Released"],
      ["Released", "Available"],
      ["Released", "Failed"],
      ["Released", "Gone"],
    ],
  },
};
const BOX = { width: 92, height: 26, across: 124, down: 52 };

/** The phases of a claim or a volume, with the present one marked. */
export function LifecycleDiagram({ of, phase, terminating }: Lifecycle): JSX.Element {
  const { states, moves } = MACHINES[of];
  const current = terminating && states.Terminating ? "Terminating" : phase;
  const centreOf = (name: string): [number, number] => {
    const [column = 0, row = 0] = states[name] ?? [];
    return [column * BOX.across + BOX.width / 2 + 2, row * BOX.down + BOX.height / 2 + 2];
  };
  const arrowOf = (from: string, to: string): string => {
    const [[fromX, fromY], [toX, toY]] = [centreOf(from), centreOf(to)];
    const [dx, dy] = [
      Math.sign(toX - fromX) * (BOX.width / 2 + (fromY === toY ? 3 : -4)),
      Math.sign(toY - fromY) * (BOX.height / 2 + 3),
    ];
    return `M${fromX + dx} ${fromY + dy}L${toX - dx} ${toY - dy}`;
  };
  return (
    <section>
      <h3>Life of a {of}</h3>
      <svg
        class="lifecycle"
        viewBox="0 0 344 82"
        role="img"
        aria-label={`Of the phases ${Object.keys(states).join(", ")}, it is in ${current}`}
      >
        <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="6" markerHeight="6" orient="auto">
          <path d="M0 0l8 4-8 4z" />
        </marker>
        {moves.map(([from, to]) => (
          <path key={from + to} class="move" d={arrowOf(from, to)} marker-end="url(#arrow)" />
        ))}
        {Object.keys(states).map((name) => (
          <g key={name} class={name === current ? "current" : ""} transform={`translate(${centreOf(name).join(" ")})`}>
            <rect x={-BOX.width / 2} y={-BOX.height / 2} width={BOX.width} height={BOX.height} rx="13" />
            <text y="4">{name}</text>
          </g>
        ))}
      </svg>
      <p class="muted">
        {states[current]?.[2]}
        {terminating && current === phase && " It has been deleted, and goes once it is neither bound nor attached."}
      </p>
    </section>
  );
}

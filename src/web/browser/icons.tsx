import type { JSX } from "preact";

/** Outlines on a grid of 16. Every tone has a shape of its own, so none depends on its colour. */
const PATHS = {
  logo: "M1.5 9h5.5v5.5H1.5zM9 9h5.5v5.5H9zM5.25 1.5h5.5V7h-5.5z",
  application: "M4.5 2v8a2 2 0 100 4 2 2 0 000-4M11.5 2.5a2 2 0 100 4 2 2 0 000-4M11.5 6.5c0 2.5-4 2-7 3.5",
  operator:
    "M8 5a3 3 0 100 6 3 3 0 000-6M8 1.5V5M8 11v3.5M1.5 8H5M11 8h3.5M3.4 3.4l2.5 2.5M10.1 10.1l2.5 2.5M12.6 3.4l-2.5 2.5M5.9 10.1l-2.5 2.5",
  workload: "M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  pod: "M8 1.5l5.5 3.2v6.6L8 14.5l-5.5-3.2V4.7zM2.5 4.7L8 8l5.5-3.3M8 8v6.5",
  claim: "M2 4h12v2.5a1.5 1.5 0 000 3V12H2V9.5a1.5 1.5 0 000-3zM9.5 4v8",
  volume: "M2 3h12v3H2zM3 6v7h10V6M6.5 8.5h3",
  disk: "M2.5 4c0-2.7 11-2.7 11 0s-11 2.7-11 0v8c0 2.7 11 2.7 11 0V4M2.5 8c0 2.7 11 2.7 11 0",
  snapshot: "M2 5h3l1-2h4l1 2h3v8H2zM8 6.8a2 2 0 100 4 2 2 0 000-4",
  content: "M5.5 5.5H14V14H5.5zM10.5 5.5V2H2v8.5h3.5",
  attachment: "M5.5 2v3M10.5 2v3M3.5 5h9v2.5a4.5 4 0 01-9 0zM8 11.5v3",
  node: "M2 2.5h12V7H2zM2 9h12v4.5H2zM4.5 4.75h1M4.5 11.25h1",
  good: "M3 8.5l3.5 3.5L13 4.5",
  waiting: "M8 2a6 6 0 100 12A6 6 0 008 2M8 5v3.3l2 1.2",
  bad: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  idle: "M8 4a4 4 0 100 8 4 4 0 000-8",
  gone: "M4 4l8 8M12 4l-8 8",
  unknown: "M5 5.5c0-4 6-4 6 0 0 2.3-3 2-3 4.7M8 13.4v.1",
  keeps: "M8 2l5 2v4c0 3-2.5 5-5 6-2.5-1-5-3-5-6V4z",
  destroys: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.7 9h6.6l.7-9",
  play: "M4.5 2.5l9 5.5-9 5.5z",
  pause: "M5 3v10M11 3v10",
  previous: "M10 3L5 8l5 5",
  next: "M6 3l5 5-5 5",
  search: "M7 2.5a4.5 4.5 0 100 9 4.5 4.5 0 000-9M10.5 10.5L14 14",
  link: "M6.5 9.5l3-3M7.5 4.5l1-1a2.8 2.8 0 014 4l-1 1M8.5 11.5l-1 1a2.8 2.8 0 01-4-4l1-1",
  theme: "M8 2a6 6 0 100 12A6 6 0 008 2v12M8 5l4.5 0M8 8h6M8 11h4.5",
};

export function Icon({ name }: { name: keyof typeof PATHS }): JSX.Element {
  return (
    <svg class="icon" viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

import { useEffect, useState } from "preact/hooks";
import type { Film, Shot, Step } from "../../shapes.js";
import { amendRoute } from "../route.js";

export interface Player {
  index: number;
  step: Step;
  count: number;
  isPlaying: boolean;
  /** The beat that a shot of this step has reached. */
  beatOf(shot: Shot): number;
  goTo(index: number): void;
  playFrom(index: number): void;
  toggle(): void;
}

const SLOWEST_BEAT_MS = 550;
const LONGEST_STEP_MS = 3000;
const SHORTEST_READ_MS = 1200;
const READ_MS_PER_LETTER = 22;

/** The step is kept in the address, counted from 1. */
export function indexOfStep({ steps }: Film, asked: string | undefined): number {
  return Math.min(Math.max(Math.trunc(Number(asked)) - 1 || 0, 0), steps.length - 1);
}

/** Moves through a film. */
export function usePlayer(film: Film, asked: string | undefined, startsPlaying = false): Player {
  const { steps } = film;
  const last = steps.length - 1;
  const index = indexOfStep(film, asked);
  const step = steps[index] as Step;
  const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
  const [isPlaying, setPlaying] = useState(startsPlaying && !isStill);
  // A step that is reached by a link, or backwards, is shown at its end. Only `running` is played beat by beat.
  const [running, setRunning] = useState<{ index: number; beats: number; isPaused?: boolean } | undefined>(
    asked ? undefined : { index, beats: 0 },
  );
  const length = Math.max(...step.shots.map(({ start, end }) => end - start));
  const beats = running?.index === index && !isStill ? running.beats : length;

  const enter = (next: number, animated: boolean): void => {
    const rewinds = steps[next]?.shots[0]?.reel !== step.shots[0]?.reel || next !== index + 1;
    setRunning(animated ? { index: next, beats: rewinds ? 0 : 1 } : undefined);
    amendRoute({ step: String(next + 1) });
  };
  const playFrom = (next: number): void => {
    setPlaying(true);
    enter(next, true);
  };
  useEffect(() => {
    if (running?.isPaused || (beats >= length && !isPlaying)) return;
    if (beats >= length && index === last) return setPlaying(false);
    const timer =
      beats < length
        ? setTimeout(() => setRunning({ index, beats: beats + 1 }), Math.min(SLOWEST_BEAT_MS, LONGEST_STEP_MS / length))
        : setTimeout(() => enter(index + 1, true), SHORTEST_READ_MS + step.caption.length * READ_MS_PER_LETTER);
    return () => clearTimeout(timer);
  }, [step, beats, isPlaying, running]);

  return {
    index,
    step,
    count: steps.length,
    isPlaying,
    beatOf: ({ start, end }) => Math.min(start + beats, end),
    playFrom,
    goTo(next) {
      if (next < 0 || next > last) return;
      setPlaying(false);
      enter(next, next === index + 1);
    },
    toggle() {
      if (!isPlaying && beats >= length) return playFrom(index === last ? 0 : index);
      setRunning({ index, beats, isPaused: isPlaying });
      setPlaying(!isPlaying);
    },
  };
}

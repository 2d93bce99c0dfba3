import type { JSX } from "preact";
import type { Film, Reel, Shot } from "../../shapes.js";
import { addressOf, useAnswer } from "../api.js";
import { COMPACT, ROOMY } from "../board/layout.js";
import { Legend } from "../board/wires.js";
import { Lines, Loading, Notice } from "../notices.js";
import { amendRoute, linkTo, type Params } from "../route.js";
import { Narration, StepList } from "./narration.js";
import { Screen } from "./screen.js";
import { usePlayer } from "./use-player.js";

const TOURS = {
  retention: "Claim retention",
  reservation: "Reserving a volume",
  "first-consumer": "From claim to running pod",
  "dead-node": "A dead node",
};
const UNHEADED = { ...ROOMY, headingHeight: 0 };

function Log({ reel, shot, beat }: { reel: Reel; shot: Shot; beat: number }): JSX.Element {
  return (
    <section>
      <h3>What the engine did</h3>
      <ol class="log">
        {reel.beats.slice(shot.start + 1, beat + 1).map(({ what, why }, index) => (
          <li key={index}>
            <b>{what}</b> <span class="muted">{why}</span>
          </li>
        ))}
      </ol>
    </section>
  );
}

function Tour({ film, params }: { film: Film; params: Params }): JSX.Element {
  const player = usePlayer(film, params.step);
  const { shots, events = [] } = player.step;
  const screens = shots.map((shot) => ({ shot, reel: film.reels[shot.reel] as Reel, beat: player.beatOf(shot) }));
  const [single] = screens.length === 1 ? screens : [];
  return (
    <div class="tour">
      <StepList steps={film.steps} player={player} />
      <Narration player={player} />
      {single ? (
        <>
          <div class="pane">
            <Screen {...single} metrics={UNHEADED} isWhole />
          </div>
          <div class="afterword">
            <Log {...single} />
            <Lines title="Events" lines={single.beat === single.shot.end ? events : []} />
          </div>
        </>
      ) : (
        <div class="matrix">
          {screens.map((screen) => (
            <div key={screen.reel.label} class="pane">
              <h2>{screen.reel.label}</h2>
              <Screen {...screen} metrics={COMPACT} />
            </div>
          ))}
        </div>
      )}
      <Legend />
    </div>
  );
}

function PolicySwitch({ policy }: { policy: string }): JSX.Element {
  return (
    <fieldset class="switch">
      <legend>Volumes' reclaim policy</legend>
      {["Delete", "Retain"].map((each) => (
        <label key={each}>
          <input type="radio" name="policy" checked={each === policy} onChange={() => amendRoute({ policy: each })} />
          {each}
        </label>
      ))}
    </fieldset>
  );
}

export function ToursView({ params }: { params: Params }): JSX.Element {
  const { tour = "retention", policy = "Delete" } = params;
  const { answer: film, error } = useAnswer<Film>(addressOf("tour", { tour, policy }));
  return (
    <main>
      <h1 class="unseen">{film?.title ?? "Tours"}</h1>
      <div class="toolbar">
        <nav class="chips" aria-label="Tours">
          {Object.entries(TOURS).map(([name, title]) => (
            <a key={name} href={linkTo("tours", { tour: name })} aria-current={name === tour ? "page" : undefined}>
              {title}
            </a>
          ))}
        </nav>
        {tour === "retention" && <PolicySwitch policy={policy} />}
      </div>
      {film && <Tour key={tour} film={film} params={params} />}
      {error && (
        <Notice title="The tour could not be played" failed>
          {error}
        </Notice>
      )}
      {!film && !error && <Loading>The engine is playing the tour…</Loading>}
    </main>
  );
}

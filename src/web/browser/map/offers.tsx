import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Offer, Question } from "../../shapes.js";
import { linkTo } from "../route.js";

function ScaleOffer({ question }: { question: Question & { to: string } }): JSX.Element {
  const [to, setTo] = useState(question.to);
  const ask = (event: Event): void => {
    event.preventDefault();
    location.hash = linkTo("what-if", { ...question, to });
  };
  return (
    <form class="scale" onSubmit={ask}>
      <button type="submit" class="button">
        Scale to
      </button>
      <input
        type="number"
        aria-label="Replicas"
        required
        min={0}
        max={1000}
        value={to}
        onInput={({ currentTarget }) => setTo(currentTarget.value)}
      />
    </form>
  );
}

export function Offers({ offers }: { offers: Offer[] }): JSX.Element {
  return (
    <section>
      <h3>
        What if <span class="aside">tried in a copy, never for real</span>
      </h3>
      <div class="offers">
        {offers.map(({ label, question }) =>
          question.do === "scale" ? (
            <ScaleOffer key={question.object} question={question} />
          ) : (
            <a key={label} class="button" href={linkTo("what-if", question)}>
              {label}
            </a>
          ),
        )}
      </div>
    </section>
  );
}

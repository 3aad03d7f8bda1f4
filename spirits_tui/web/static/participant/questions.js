// The questions that check the instructions. The answers stay in the page.

import { byId, element, setText } from "../common/dom.js";
import { text } from "../common/texts.js";

export function putQuestions(questions) {
  byId("question-list").append(...questions.map(questionElement));
}

function questionElement(question, questionIndex) {
  const feedback = element("p", "problem");
  feedback.id = `feedback-${questionIndex}`;
  feedback.setAttribute("role", "alert");

  const choices = question.choices.map((choice, choiceIndex) => {
    const radio = element("input");
    radio.type = "radio";
    radio.name = `question-${questionIndex}`;
    radio.value = choiceIndex;
    return element("label", "choice", radio, element("span", "", choice.text));
  });
  const legend = element("legend", "", question.text);
  const fieldset = element("fieldset", "", legend, ...choices, feedback);
  fieldset.setAttribute("aria-describedby", feedback.id);
  fieldset.addEventListener("change", () => setText(feedback, ""));
  return fieldset;
}

/** Return whether every answer is right. Explain those that are not, and go to the first. */
export function checkAnswers(questions) {
  const toRevisit = [];
  questions.forEach((question, index) => {
    const fieldset = byId("question-list").children[index];
    const chosen = fieldset.querySelector("input:checked");
    if (chosen && Number(chosen.value) === question.correct) return;
    const feedback = chosen
      ? `${text("question-wrong")} ${question.explanation}`
      : text("question-unanswered");
    setText(byId(`feedback-${index}`), feedback);
    toRevisit.push(chosen ?? fieldset.querySelector("input"));
  });
  if (toRevisit.length === 0) return true;
  toRevisit[0].focus();
  toRevisit[0].closest("fieldset").scrollIntoView({ block: "nearest" });
  return false;
}

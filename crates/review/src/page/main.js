// Sends the user's actions to the server, and shows the views that it returns.

import { Form } from "./form.js";
import { TextPane } from "./text.js";

const CHECK_DELAY_MS = 150;
/** The button that each key presses together with Alt. */
const SHORTCUTS = { s: "skip", z: "undo", t: "select", p: "previous", n: "next" };

const getElement = (id) => document.getElementById(id);
const formatCount = (count) => count.toLocaleString("en");

const textPane = new TextPane(getElement("text"));
const form = new Form(getElement("form"), { onEdit: scheduleCheck, onFocus: showHighlights });
let view;
let feedback;
/** Counts edits and actions, so that the response to an outdated check is ignored. */
let revision = 0;
let isBusy = false;
let isSelectingByKeyboard = false;

function showAlert(message) {
  Object.assign(getElement("alert"), { textContent: message ?? "", hidden: !message });
}

/** Returns undefined after showing an error. */
async function postAction(action, parameters) {
  try {
    const response = await fetch(`actions/${action}`, { method: "POST", body: JSON.stringify(parameters) });
    if (response.ok) return await response.json();
    showAlert(await response.text());
  } catch {
    showAlert("decode review is not running, so this was not saved. Start it again, and open the URL that it prints.");
  }
}

/** An action is ignored while another is in progress, so that no record is accepted unseen. */
async function runAction(action, parameters = {}) {
  if (isBusy) return;
  isBusy = true;
  revision += 1;
  const response = await postAction(action, parameters);
  isBusy = false;
  if (!response) return;
  showAlert(response.warning);
  if (response.feedback) showFeedback(response.feedback, true);
  else showView(response);
  if (view.record) form.focusPriorityField();
  else getElement("clear-skipped").focus();
}

function scheduleCheck() {
  const scheduledRevision = ++revision;
  getElement("save-label").textContent = "Save correction";
  setTimeout(async () => {
    if (revision !== scheduledRevision) return;
    const response = await postAction("check", { index: view.record.index, form: form.root });
    if (response && revision === scheduledRevision) showFeedback(response.feedback, false);
  }, CHECK_DELAY_MS);
}

function showView(nextView) {
  view = nextView;
  revision += 1;
  const { progress, record } = view;
  const remainingCount = progress.queued_count - progress.saved_count - progress.skipped_count;
  document.title = `${view.name} · decode review`;
  getElement("name").textContent = view.name;
  getElement("progress").textContent =
    `${formatCount(progress.queued_count)} of ${formatCount(progress.result_count)} results to review, lowest confidence first: ` +
    `${formatCount(progress.saved_count)} saved, ${formatCount(progress.skipped_count)} skipped, ${formatCount(remainingCount)} remaining.`;
  getElement("saved-bar").style.width = `${(100 * progress.saved_count) / (progress.queued_count || 1)}%`;
  getElement("skipped-bar").style.width = `${(100 * progress.skipped_count) / (progress.queued_count || 1)}%`;
  getElement("record").hidden = !record;
  getElement("finished").hidden = Boolean(record);
  getElement("finished-title").textContent = progress.queued_count ? "No records remain" : "No result needs review; --all shows every result";
  getElement("clear-skipped").hidden = !progress.skipped_count;
  getElement("save-label").textContent = "Accept";
  for (const id of ["save", "skip", "select"]) getElement(id).disabled = !record;
  getElement("undo").disabled = !view.can_undo;
  getElement("previous").disabled = getIndex() === 0;
  getElement("next").disabled = getIndex() + 1 >= progress.queued_count;
  if (record) showRecord(record);
}

function showRecord(record) {
  const decisionClass = record.decision === "skipped" ? "wrong" : "accepted";
  getElement("title").textContent = `Record ${record.id}`;
  getElement("position").textContent = `${formatCount(record.index + 1)} of ${formatCount(view.progress.queued_count)}`;
  getElement("confidence").textContent = record.confidence === null ? "" : `confidence ${record.confidence.toFixed(2)}`;
  getElement("result-errors").textContent = record.errors.join("\n");
  Object.assign(getElement("stage"), { textContent: record.stage, className: `badge ${record.stage}` });
  Object.assign(getElement("decision"), { textContent: record.decision, className: `badge ${decisionClass}`, hidden: !record.decision });
  textPane.setText(record.text);
  form.render(record.form);
  showFeedback(record.feedback, false);
}

function showFeedback(nextFeedback, isSubmitted) {
  feedback = nextFeedback;
  form.showFeedback(feedback.fields, isSubmitted);
  getElement("form-errors").textContent = feedback.errors.join("\n");
  if (document.activeElement !== getElement("text")) showHighlights();
}

function showHighlights() {
  const ranges = Object.values(feedback.fields).map((field) => field.range);
  textPane.setHighlights(ranges.filter(Boolean), getActiveRange());
}

const getActiveRange = () => feedback.fields[form.activeView?.address]?.range;
/** The view without a record follows the last record. */
const getIndex = () => view.record?.index ?? view.progress.queued_count;

const BUTTON_ACTIONS = {
  save: () => runAction("save", { index: getIndex(), form: form.root }),
  skip: () => runAction("skip", { index: getIndex() }),
  undo: () => runAction("undo"),
  previous: () => runAction("show", { index: getIndex() - 1 }),
  next: () => runAction("show", { index: getIndex() + 1 }),
  "clear-skipped": () => runAction("clear_skipped"),
  select: () => {
    textPane.startSelection(getActiveRange()?.[0] ?? 0);
    isSelectingByKeyboard = true;
  },
};
for (const [id, action] of Object.entries(BUTTON_ACTIONS)) getElement(id).addEventListener("click", action);

/** Returns whether the key was handled. */
function handleKey(event) {
  if (event.isComposing || event.ctrlKey || event.metaKey) return false;
  if (event.altKey) {
    // On macOS, Alt changes `key` to another character.
    const id = SHORTCUTS[/^[a-z]$/i.test(event.key) ? event.key.toLowerCase() : event.code.replace("Key", "").toLowerCase()];
    if (id) getElement(id).click();
    return Boolean(id);
  }
  if (event.target === getElement("text")) {
    if (event.key !== "Enter" && event.key !== "Escape") return isSelectingByKeyboard && textPane.moveSelection(event);
    form.applySelection(event.key === "Enter" ? textPane.getSelectedText() : "");
    return true;
  }
  if (event.key !== "Enter" || event.shiftKey || event.target.matches("button")) return false;
  if (!event.repeat) getElement("save").click();
  return true;
}

document.addEventListener("keydown", (event) => {
  if (handleKey(event)) event.preventDefault();
});
getElement("text").addEventListener("blur", () => {
  isSelectingByKeyboard = false;
});
getElement("text").addEventListener("mousedown", () => {
  document.addEventListener("mouseup", () => form.applySelection(textPane.getSelectedText()), { once: true });
});

runAction("resume");

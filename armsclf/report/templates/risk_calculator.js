const RULES = {
  ">": (a, b) => a > b,
  ">=": (a, b) => a >= b,
  "<": (a, b) => a < b,
  "<=": (a, b) => a <= b,
  "=": (a, b) => a === b,
};
const element = (id) => document.getElementById(id);
const clip = (value, limit) => Math.max(-limit, Math.min(limit, value));
const rounded = (value) => Number(value.toFixed(model.limits.decimals));
const percent = (p) => (p < 0.0005 ? "<0.1%" : p >= 0.9995 ? ">99.9%" : `${(100 * p).toFixed(1)}%`);
const groupOf = (p) => (rounded(p) <= model.low ? "low" : rounded(p) >= model.high ? "high" : "intermediate");

// An empty fault clears the flag.
function flag(input, fault) {
  input.setCustomValidity(fault);
  input.setAttribute("aria-invalid", Boolean(fault));
  input.closest("label").nextElementSibling.textContent = fault && `Check this field. ${fault}`;
  return null;
}

// Null where the field is empty or at fault.
function typedNumber(input, { plausible, outside } = {}) {
  const text = input.value.trim().replace("−", "-");
  const value = Number(text.replace(",", "."));
  if (!text) return flag(input, "");
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return flag(input, `${text} could be ${text.replace(",", ".")} or ${text.replace(",", "")}. Type one of these.`);
  }
  if (!/^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) || !Number.isFinite(value)) {
    return flag(input, "Type a plain number, with a point for decimals.");
  }
  if (plausible && (value < plausible[0] || value > plausible[1])) return flag(input, `${text} ${outside}`);
  flag(input, "");
  return value;
}

function alongCurve(points, logRatios, value) {
  const right = points.findIndex(([point]) => point > value);
  if (right <= 0) return logRatios.at(right);
  const share = (value - points[right - 1][0]) / (points[right][0] - points[right - 1][0]);
  return logRatios[right - 1] + share * (logRatios[right] - logRatios[right - 1]);
}

// Each log ratio is null where the result is missing.
function findingLogRatio(finding, input) {
  if (finding.choices.length) return input.selectedIndex ? finding.choices[input.selectedIndex - 1].logRatio : null;
  const value = typedNumber(input, finding);
  if (value === null) return null;
  if (finding.curve) return alongCurve(finding.curve, finding.logRatios, value);
  return finding.logRatios[RULES[finding.rule](value, finding.cutoff) ? 0 : 1];
}

function scanLogRatio(scan, input) {
  const typed = typedNumber(input, scan);
  if (typed === null) return null;
  const value = scan.sign * typed;
  if (scan.kind === "binary") return scan.logRatios[value > 0 ? 0 : 1];
  return scan.shrinkage * scan.slope * clip((value - scan.midpoint) / scan.spread, model.limits.z);
}

function posterior(prior, logRatio) {
  const logOdds = Math.log(prior / (1 - prior)) + rounded(logRatio);
  return 1 / (1 + Math.exp(-clip(logOdds, model.limits.logOdds)));
}

// For each stage: the evidence at hand, and the least and the most that its missing results could add.
function readStages() {
  const inputs = [...document.querySelectorAll(".answer")];
  return model.stages.map(({ name, findings }) => {
    const stage = { name, asked: findings.length, answered: 0, logRatio: 0, least: 0, most: 0 };
    for (const finding of findings) {
      const logRatio = (finding.kind ? scanLogRatio : findingLogRatio)(finding, inputs.shift());
      if (logRatio === null) {
        stage.least += Math.min(...finding.logRatios);
        stage.most += Math.max(...finding.logRatios);
      } else {
        stage.answered += 1;
        stage.logRatio += logRatio;
      }
    }
    return stage;
  });
}

function addRow(...cells) {
  const row = element("steps").insertRow();
  for (const text of cells) row.insertCell().textContent = text;
  row.cells[0].className = "text";
}

function show(probability, advice, nextStage = "") {
  element("probability").textContent = probability === null ? "–" : percent(probability);
  element("probability").dataset.value = probability ?? "";
  element("group").textContent = probability === null ? "" : `${groupOf(probability)} risk`;
  element("advice").textContent = advice;
  element("advice").dataset.stage = nextStage;
}

// The advice, and the stage that it names.
function advise(stages, withMore) {
  const group = groupOf(withMore(0));
  const next = stages.find((stage) => stage.least || stage.most);
  const reached = stages.slice(0, stages.findLastIndex((stage) => stage.answered) + 1);
  const reach = (some) => ["least", "most"].map((end) => withMore(some.reduce((sum, stage) => sum + stage[end], 0)));
  const range = (some) => reach(some).map(percent).join(" to ");
  if (group === "intermediate" || stages.every((stage) => stage.logRatio === 0)) {
    if (!next) return ["The model has no further test."];
    return [`Next stage worth doing: ${next.name}. It could give ${range([next])}.`, next.name];
  }
  if (reach(reached).every((p) => groupOf(p) === group)) return ["The risk is settled: staged testing stops here."];
  const unfinished = reached.filter((stage) => stage.answered < stage.asked).map((stage) => stage.name);
  return [`Testing should go on: the results missing from ${unfinished.join(", ")} could still give ${range(reached)}.`, next.name];
}

function update() {
  const prior = typedNumber(element("prior"));
  if (element("prior").validity.valid && !(prior > 0 && prior < 1)) flag(element("prior"), "It must lie between 0 and 1.");
  const stages = readStages();
  const faults = [...document.querySelectorAll("input:invalid")].map((one) => `${one.dataset.name}: ${one.validationMessage}`);
  element("steps").replaceChildren();
  if (faults.length) return show(null, faults.join(" "));

  let evidence = 0;
  addRow("prior", "", percent(prior));
  for (const stage of stages) {
    evidence += stage.logRatio;
    const ratio = stage.answered ? Number(Math.exp(stage.logRatio).toPrecision(3)) : stage.asked ? "not known" : "not used";
    addRow(stage.name, ratio, percent(posterior(prior, evidence)));
  }
  const withMore = (logRatio) => posterior(prior, evidence + logRatio);
  show(withMore(0), ...advise(stages, withMore));
}

element("findings").addEventListener("input", update);
element("findings").addEventListener("submit", (event) => event.preventDefault());
update();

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

// 1,500 could be one and a half or fifteen hundred, so it is not read at all.
function typedNumber(input) {
  const text = input.value.trim().replace("−", "-");
  const plain = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i.test(text) && !/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text);
  input.setCustomValidity(plain || !text ? "" : "Type a plain number, with a point for decimals.");
  return plain ? Number(text.replace(",", ".")) : null;
}

// Each log ratio is null where the result is missing.
function findingLogRatio(finding, input) {
  const value = finding.rule ? typedNumber(input) : input.value || null;
  if (value === null) return null;
  const positive = finding.rule ? RULES[finding.rule](value, finding.cutoff) : finding.positive.includes(value);
  return finding.logRatios[positive ? 0 : 1];
}

function scanLogRatio(scan, input) {
  const typed = typedNumber(input);
  if (typed === null) return null;
  const value = scan.sign * typed;
  if (scan.kind === "binary") return scan.logRatios[value > 0 ? 0 : 1];
  return scan.shrinkage * scan.slope * clip((value - scan.midpoint) / scan.spread, model.limits.z);
}

function posterior(prior, logRatio) {
  const logOdds = Math.log(prior / (1 - prior)) + rounded(logRatio);
  return 1 / (1 + Math.exp(-clip(logOdds, model.limits.logOdds)));
}

function readStages() {
  const inputs = [...document.querySelectorAll(".answer")];
  const stages = model.stages.map((stage) => ({ ...stage, read: findingLogRatio }));
  if (model.imaging) stages.push({ name: "imaging", findings: [model.imaging], read: scanLogRatio });
  return stages.map(({ name, findings, read }) => {
    const stage = { name, logRatio: 0, least: 0, most: 0 };
    for (const finding of findings) {
      const logRatio = read(finding, inputs.shift());
      if (logRatio === null) {
        stage.least += Math.min(...finding.logRatios);
        stage.most += Math.max(...finding.logRatios);
      } else {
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

function show(probability, group, advice, nextStage = "") {
  element("probability").textContent = probability === null ? "–" : percent(probability);
  element("probability").dataset.value = probability ?? "";
  element("group").textContent = group && `${group} risk`;
  element("advice").textContent = advice;
  element("advice").dataset.stage = nextStage;
}

function update() {
  const prior = typedNumber(element("prior"));
  if (!(prior > 0 && prior < 1)) element("prior").setCustomValidity("The prior must lie between 0 and 1.");
  const stages = readStages();
  const faulty = document.querySelector("input:invalid");
  element("steps").replaceChildren();
  if (faulty) return show(null, "", faulty.validationMessage);

  let evidence = 0;
  addRow("prior", "", percent(prior));
  for (const stage of stages) {
    evidence += stage.logRatio;
    addRow(stage.name, Math.exp(stage.logRatio).toPrecision(3), percent(posterior(prior, evidence)));
  }
  const probability = posterior(prior, evidence);
  const group = rounded(probability) <= model.low ? "low" : rounded(probability) >= model.high ? "high" : "intermediate";
  const open = group === "intermediate" || stages.every((stage) => stage.logRatio === 0);
  const next = stages.find((stage) => stage.least || stage.most);
  if (!open) return show(probability, group, "The risk is settled: staged testing stops here.");
  if (!next) return show(probability, group, "The model has no further test.");
  const [lowest, highest] = [next.least, next.most].map((bound) => percent(posterior(prior, evidence + bound)));
  show(probability, group, `Next stage worth doing: ${next.name}. It could give ${lowest} to ${highest}.`, next.name);
}

element("findings").addEventListener("input", update);
element("findings").addEventListener("submit", (event) => event.preventDefault());
update();

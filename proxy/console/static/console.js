// The pages are plain links and forms. This keeps them live, and keeps the scroll and focus when a form is sent.
"use strict";

const byId = (id) => document.getElementById(id);
const pulseOf = (page) => JSON.parse(page.getElementById("app").dataset.pulse);

// ask sends the login's key, which enter.js has stored.
const ask = (url, options) => fetch(url, { ...options, headers: { "Sqlward-Key": localStorage.getItem("key") } });

// ---- Pages

const timeFormats = {
  clock: new Intl.DateTimeFormat(undefined, { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" }),
  day: new Intl.DateTimeFormat(undefined, { month: "short", day: "numeric" }),
  moment: new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium", hourCycle: "h23" }),
};

function localize(root) {
  for (const element of root.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    const isToday = time.toDateString() === new Date().toDateString();
    element.textContent = timeFormats[element.dataset.format === "clock" && !isToday ? "day" : element.dataset.format].format(time);
    element.title = timeFormats.moment.format(time);
  }
  for (const field of root.querySelectorAll("input[name=zone]")) field.value = -new Date().getTimezoneOffset();
}

// shown has, for each live part of the page, the version of its topic that it shows.
const shown = new Map();

function adopt(page) {
  const { versions } = pulseOf(page);
  for (const part of page.querySelectorAll("[data-live]")) shown.set(part.id, versions[part.dataset.live]);
  localize(page);
  const done = page.getElementById("done");
  if (done) toast(done.textContent);
}

function replace(old, fresh) {
  const focused = old.contains(document.activeElement) && document.activeElement.id;
  old.replaceWith(fresh);
  if (focused) (byId(focused) ?? byId("main")).focus({ preventScroll: true });
}

async function load(url, options) {
  const response = await ask(url, options);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { page, url: response.url, ok: response.ok };
}

// visits counts the pages asked for, so that a slow answer never replaces a newer one.
let visits = 0;

async function visit(target, options) {
  const mine = ++visits;
  const { page, url, ok } = await load(target, options);
  if (mine !== visits) return;
  if (!page.getElementById("app")) return location.reload();
  adopt(page);
  document.documentElement.dataset.theme = page.documentElement.dataset.theme;
  replace(byId("app"), page.getElementById("app"));
  if (ok) history.replaceState(null, "", url);
  byId("problem")?.scrollIntoView({ block: "nearest" });
}

function toast(text, link) {
  const element = document.createElement(link ? "a" : "p");
  element.className = "toast";
  element.textContent = text;
  if (link) element.href = link;
  byId("toasts").querySelector(element.tagName)?.remove();
  byId("toasts").append(element);
  setTimeout(() => element.remove(), link ? 12000 : 4000);
}

const unreachable = () => toast("sqlward did not answer. Reload the page to see where things stand.");

// ---- Forms, links and keys

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  const action = form.getAttribute("action");
  const filled = new URLSearchParams([...fields].filter(([, value]) => value));
  const body = new URLSearchParams([...fields, ["key", localStorage.getItem("key")]]);
  const sent = form.method === "post" ? visit(action, { method: "POST", body }) : visit(`${action}?${filled}`.replace(/\?$/, ""));
  sent.catch(unreachable).finally(() => (form.ariaBusy = null));
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit-on-change] select")) target.form.requestSubmit();
});

document.addEventListener("search", ({ target }) => target.value || target.form.requestSubmit(), true);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-stay]");
  if (link && !event.ctrlKey && !event.metaKey && !event.shiftKey) {
    event.preventDefault();
    visit(link.href).catch(unreachable);
  }
  const source = byId(event.target.closest("[data-copy]")?.dataset.copy);
  if (source) {
    getSelection().selectAllChildren(source); // which is all that can be done without HTTPS or loopback
    navigator.clipboard?.writeText(source.textContent).then(() => toast("Copied"));
  }
});

document.addEventListener("keydown", (event) => {
  const withModifier = event.ctrlKey || event.metaKey || event.altKey;
  if (event.key === "Enter" && withModifier && event.target.matches("textarea")) return event.target.form.requestSubmit();
  if (withModifier || event.target.matches("input, textarea, select")) return;
  if (event.key === "/" && byId("search")) {
    event.preventDefault();
    byId("search").focus();
  }
  const step = { j: 1, k: -1 }[event.key];
  if (step) {
    const rows = [...document.querySelectorAll("a.row, .node > a")];
    rows[Math.max(0, rows.indexOf(document.activeElement) + step)]?.focus();
  }
});

// ---- Live updates

let latest = pulseOf(document);
let announced = latest.newest.created;
let refreshing = false;

// A list holds still while someone reads down it, and any part does while its text is selected or a form is on its way.
function isStale(part) {
  const inUse = ("holdsStill" in part.dataset && part.getBoundingClientRect().top < 0) ||
    (!getSelection().isCollapsed && part.contains(getSelection().anchorNode)) || part.matches(":active") || document.querySelector("[aria-busy]");
  return !inUse && shown.get(part.id) !== latest.versions[part.dataset.live];
}

async function refresh() {
  const staleParts = () => [...document.querySelectorAll("[data-live]")].filter(isStale);
  if (refreshing || staleParts().length === 0) return;
  refreshing = true;
  const [before, { versions }, began] = [visits, latest, performance.now()];
  try {
    const { page } = await load(location.href);
    localize(page);
    for (const part of before === visits ? staleParts() : []) {
      const fresh = page.getElementById(part.id);
      if (fresh) replace(part, fresh);
      shown.set(part.id, versions[part.dataset.live]);
    }
  } catch {
    // The stream reports that sqlward is gone.
  } finally {
    // A costly page, such as a search that finds nothing, is asked for less often.
    setTimeout(() => (refreshing = false), 8 * (performance.now() - began));
  }
}

function onPulse(data) {
  latest = JSON.parse(data);
  if (latest.newest.created > announced) {
    announced = latest.newest.created;
    toast(`${latest.newest.role} proposes a change`, `/proposals/${encodeURIComponent(latest.newest.id)}`);
  }
  refresh();
}

// A hidden tab lets go of its stream: browsers allow few for one host, and sqlward indexes only while one is open.
let stream;

// listen reads the events itself, since an EventSource can send no key.
async function listen() {
  stream?.abort();
  if (document.hidden) return;
  const mine = (stream = new AbortController());
  try {
    const response = await ask("/events", { signal: mine.signal });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
      const events = (rest + chunk.value).split("\n\n");
      rest = events.pop();
      for (const event of events.filter((text) => text.startsWith("data: "))) {
        document.body.classList.remove("is-offline");
        onPulse(event.slice("data: ".length));
      }
    }
  } catch {
    // It ends as below.
  }
  if (!mine.signal.aborted) document.body.classList.add("is-offline");
  mine.abort();
}

adopt(document);
listen();
document.addEventListener("visibilitychange", listen);
window.addEventListener("beforeunload", () => stream?.abort());
setInterval(refresh, 500);
setInterval(() => stream?.signal.aborted && listen(), 3000);

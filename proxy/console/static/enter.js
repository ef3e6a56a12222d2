// A browser sends its cookies to every port of a host, so the cookie alone opens no page. A page that is asked for without the
// login's key comes as the sign-in page with this script, which asks again with the key and puts the answer in its place.
"use strict";

// Signing in leads here with the key. Unlike a cookie, what is kept in this storage goes to no other port.
const offered = location.hash.startsWith("#key=") && location.hash.slice("#key=".length);

// pageFor gives the page that a key opens, if it does, and keeps that key. So a link with a wrong one signs nobody out.
async function pageFor(key) {
  const response = await fetch(location.href, { headers: { "Sqlward-Key": key } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("app")) return null;
  localStorage.setItem("key", key);
  return page;
}

async function enter() {
  const page = (offered && (await pageFor(offered))) || (await pageFor(localStorage.getItem("key")));
  if (offered) history.replaceState(null, "", location.pathname);
  if (!page) return;
  document.title = page.title;
  document.body.replaceWith(page.body);
  document.querySelector("[autofocus]")?.focus();
  document.head.append(Object.assign(document.createElement("script"), { src: "/static/console.js" }));
}

enter().finally(() => document.querySelector(".entering")?.classList.remove("entering"));

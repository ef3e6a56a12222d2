// A browser sends its cookies to every port of a host, so the cookie alone opens no page. A page that is asked for without the
// login's key comes as the sign-in page with this script, which asks again with the key and puts the answer in its place.
"use strict";

// Signing in leads here with the key. Unlike a cookie, what is kept in this storage goes to no other port.
if (location.hash.startsWith("#key=")) {
  localStorage.setItem("key", location.hash.slice("#key=".length));
  history.replaceState(null, "", location.pathname);
}

async function enter() {
  const response = await fetch(location.href, { headers: { "Sqlward-Key": localStorage.getItem("key") } });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("app")) return;
  document.title = page.title;
  document.body.replaceWith(page.body);
  document.querySelector("[autofocus]")?.focus();
  document.head.append(Object.assign(document.createElement("script"), { src: "/static/console.js" }));
}

enter().finally(() => document.querySelector(".entering")?.classList.remove("entering"));

// A page of several environments shows one of them at a time.

/** Shows the environment that `element` is in, if it is in one. */
export function openEnvironment(element) {
  const environment = element?.closest(".environment");
  if (!environment) return;
  document.querySelector(".environment.open").classList.remove("open");
  environment.classList.add("open");
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${environment.id}` ? "true" : null;
  }
}

/** The query that opens the environment on show. It is empty for the first, and where `place` opens it anyway. */
export function environmentQuery(place) {
  const open = document.querySelector(".environment.open");
  const isImplied = open === document.querySelector(".environment") || open.contains(document.getElementById(place));
  return isImplied ? {} : { environment: open.id };
}

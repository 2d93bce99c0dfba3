import { createHash } from "node:crypto";
import type { Forecast } from "./shapes.js";

/** The build puts the browser's code here. */
declare const PAGE_SCRIPT: string;
declare const PAGE_STYLE: string;

const ICON = `data:image/svg+xml,${encodeURIComponent(
  '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><path fill="#3b63e0" d="M1 9h6v6H1zM9 9h6v6H9zM5 1h6v6H5z"/></svg>',
)}`;

function hashOf(text: string): string {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

/** The whole page as one file. With a forecast it plays that, and may connect to nothing. */
export function pageDocument(forecast?: Forecast): { html: string; policy: string } {
  const [script, style] = [PAGE_SCRIPT, PAGE_STYLE];
  const policy = [
    "default-src 'none'",
    `script-src ${hashOf(script)}`,
    `style-src ${hashOf(style)}`,
    "img-src data:",
    `connect-src ${forecast ? "'none'" : "'self'"}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  // With no "<" in it, nothing that a name or a message holds can end the element.
  const data = forecast && JSON.stringify(forecast).replaceAll("<", "\\u003c");
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Stowage</title>
<link rel="icon" href="${ICON}">
<style>${style}</style>
</head>
<body>
<noscript>This page needs JavaScript.</noscript>
<div id="page"></div>
${data ? `<script id="forecast" type="application/json">${data}</script>` : ""}
<script>${script}</script>
</body>
</html>`;
  return { html, policy };
}

/* Parses generated Markdown, and renders it in four formats. */
#include <cmark-gfm.h>
#include <stdio.h>
#include <stdlib.h>

static char text[1 << 21];

int main(void) {
  static const char *const forms[] = {
      "## Step %d of %x\n\n",
      "Turn the *small **brass** wheel* %d times, then read `dial[%x]` &amp; wait -- \"slowly\".\nIt hums.\n\n",
      "- bolt %d\n- nut\n  1. washer _%x_\n  2. pin\n\n",
      "> See [page %d](/manual/%x \"the manual\") or [the index][i7].\n> ![wheel](wheel.png)\n\n",
      "```c\nif (turns < %d) return 0x%x;\n```\n\n",
      "[i%d]: /index/%x\n\n",
      "Caf\xc3\xa9 <b>number %d</b> has a \\* on door %x.  \nKnock twice.\n\n",
  };
  int size = 0;
  for (int i = 0; i < 12000; i++) size += sprintf(text + size, forms[(i + i / 11) % 7], i % 300, i * 7919);
  for (int turn = 0; turn < 6; turn++) {
    int options = turn % 2 ? CMARK_OPT_SMART | CMARK_OPT_VALIDATE_UTF8 : CMARK_OPT_DEFAULT;
    cmark_node *document = cmark_parse_document(text, size, options);
    if (!document) return 1;
    free(cmark_render_html(document, options, NULL));
    if (turn % 3 == 0) free(cmark_render_xml(document, options));
    if (turn % 3 == 1) free(cmark_render_commonmark(document, options, 72));
    if (turn % 3 == 2) free(cmark_render_latex(document, options, 72));
    cmark_node_free(document);
  }
  return 0;
}

/* Parses a generated catalogue in pieces, with and without namespaces. */
#include <expat.h>
#include <stdio.h>

enum { BOOKS = 6000, PIECE = 4096 };
static char text[1 << 22];

static void count_element(void *elements, const char *name, const char **attributes) { ++*(int *)elements; }
static void ignore_text(void *elements, const char *characters, int length) {}

int main(void) {
  int size = sprintf(text, "<?xml version='1.0'?><!DOCTYPE shelf [<!ENTITY shop 'Ink &#38;amp; Paper'>"
                           "<!ATTLIST book lent CDATA 'no'>]><shelf xmlns='urn:shelf' xmlns:p='urn:price'>\n");
  for (int i = 0; i < BOOKS; i++) {
    size += sprintf(text + size, " <book id='b%d' p:cost=\"%d.%02d\" k%d='a &lt; b'>\n  <title>Caf\xc3\xa9 %x</title>",
                    i, i % 89, i % 100, i % 41, i * 7919);
    if (i % 3 == 0) size += sprintf(text + size, "<!-- checked on day %d -->", i % 365);
    if (i % 5 == 0) size += sprintf(text + size, "<![CDATA[if (a[%d] < b) return;]]><?page %d?>", i, i);
    size += sprintf(text + size, "<p:note%d>Sold by &shop; &#x%x; since %d</p:note%d></book>\n", i % 17,
                    0x100 + i % 200, 1900 + i % 120, i % 17);
  }
  size += sprintf(text + size, "</shelf>");
  for (int turn = 0; turn < 20; turn++) {
    int elements = 0;
    XML_Parser parser = turn % 2 ? XML_ParserCreateNS(NULL, '|') : XML_ParserCreate(NULL);
    XML_SetHashSalt(parser, 1); /* or each run would probe its tables differently */
    XML_SetUserData(parser, &elements);
    XML_SetStartElementHandler(parser, count_element);
    XML_SetCharacterDataHandler(parser, ignore_text);
    for (int at = 0; at < size; at += PIECE) {
      int last = at + PIECE >= size;
      if (!XML_Parse(parser, text + at, last ? size - at : PIECE, last)) return 1;
    }
    XML_ParserFree(parser);
    if (elements != 1 + 3 * BOOKS) return 1;
  }
  return 0;
}

/* Files that are taken in at build time. */
#ifndef VT_EXPORT_EMBED_H
#define VT_EXPORT_EMBED_H

/* Defines `symbol` as the text of the VT_FILEs in `files`, whose paths start in tools/. */
#define VT_FILE(path) ".incbin \"" path "\"\n"
#define VT_EMBED(symbol, files)                                                                    \
    __asm__(".pushsection .rodata\n.global " #symbol "\n" #symbol ":\n" files                      \
            ".byte 0\n.popsection")

extern const char vt_graph_css[];

#endif

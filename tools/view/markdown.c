#include "view/markdown.h"

#include "base/markup.h"
#include "report/setup.h"

/* GitHub refuses a comment of more than 65,536 characters. */
enum { STACKS_LIMIT = 48 << 10 };

static void write_setup(FILE *out, const json_t *report) {
    static const char *const labels[VT_SETUP_COUNT] = {
        "GPU", "meter", "driver", "CUDA (driver's)", "module loading", "libraries", "settings"};
    fputs("| set-up | |\n|---|---|\n", out);
    for (int fact = 0; fact < VT_SETUP_COUNT; fact++) {
        const char *text = vt_setup(report, fact);
        if (text || fact < VT_SETUP_LIBRARIES)
            fprintf(out, "| %s | %s |\n", labels[fact], vt_markdown(vt_or(text, "unknown")));
    }
    fputc('\n', out);
}

static void write_text_block(FILE *out, const json_t *report, struct vt_text_options options,
                             size_t limit) {
    char *text;
    size_t size;
    FILE *stream = vt_checked(open_memstream(&text, &size));
    vt_write_text(stream, report, options);
    (void)vt_checked(fclose(stream) ? NULL : text);
    char *end = size > limit ? memrchr(text, '\n', limit) : NULL;
    if (end)
        *end = 0;
    vt_markdown_block(out, text);
    if (end)
        fputs("\nThe rest is in the report's file.\n", out);
    free(text);
}

void vt_write_markdown(FILE *out, const json_t *report, struct vt_text_options options) {
    fputs("### GPU memory, by vramtrack\n\n", out);
    write_text_block(out, report, options, SIZE_MAX);
    if (!vt_length(report, KEY_processes))
        return;
    fputc('\n', out);
    write_setup(out, report);
    if (options.stacks)
        return;
    options.stacks = true;
    fputs("<details><summary>Call stacks</summary>\n\n", out);
    write_text_block(out, report, options, STACKS_LIMIT);
    fputs("\n</details>\n", out);
}

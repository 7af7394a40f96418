#include "cli/progress.h"

#include "base/clock.h"
#include "base/common.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static const double AUTO_DELAY_SECONDS = 1, REDRAW_SECONDS = 0.1, LOG_SECONDS = 1;

static double now(void)
{
    return monotonic_ms() / 1000;
}

struct duration {
    char text[32];
};

static struct duration format_duration(double seconds)
{
    struct duration duration;
    int whole = (int)MIN(seconds + 0.5, 1e9);
    if (whole >= 3600)
        snprintf(duration.text, sizeof duration.text, "%d:%02d:%02d", whole / 3600, whole / 60 % 60,
                 whole % 60);
    else
        snprintf(duration.text, sizeof duration.text, "%d:%02d", whole / 60, whole % 60);
    return duration;
}

static void describe(const struct progress *progress, char *line, size_t size)
{
    double elapsed = MAX(now() - progress->start_time, 1e-6);
    if (progress->total == 1 && progress->frames > 1) {
        snprintf(line, size, "gpufilter: %" PRId64 " frames, %.1f frames/s, %s elapsed",
                 progress->frames, (double)progress->frames / elapsed,
                 format_duration(elapsed).text);
        return;
    }
    double total = (double)progress->total;
    double done = MIN(MAX(progress->jobs_done, (double)progress->finished), total);
    /* Skipped jobs take no time, so they would flatter a batch that has just been resumed. */
    double rate = (done - (double)progress->skipped) / elapsed;
    bool estimates = rate > 0 && done < total;
    const char *things = progress->counts_archives ? "files" : "images";
    snprintf(line, size, "gpufilter: %zu/%zu %s (%d%%), %.1f %s/s, %s %s", progress->finished,
             progress->total, things, (int)(100 * done / total), rate, things,
             format_duration(estimates ? (total - done) / rate : elapsed).text,
             estimates ? "left" : "elapsed");
}

static void draw(struct progress *progress, bool last)
{
    char line[160];
    describe(progress, line, sizeof line);
    progress->started = true;
    if (progress->redraws) {
        /* A line that wrapped could not be drawn over. */
        struct winsize window;
        if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0)
            line[MIN(window.ws_col, sizeof line) - 1] = '\0';
        fprintf(stderr, "\r%-*s%s", progress->width, line, last ? "\n" : "");
        progress->width = last ? 0 : (int)strlen(line);
    } else {
        fprintf(stderr, "%s\n", line);
    }
    fflush(stderr);
}

struct progress progress_start(enum progress_mode mode, size_t total)
{
    bool terminal = isatty(STDERR_FILENO), always = mode == PROGRESS_ALWAYS;
    double start = now();
    return (struct progress){
        .total = total,
        .enabled = total > 0 && (always || (mode == PROGRESS_AUTO && terminal)),
        .redraws = terminal,
        .started = always,
        .start_time = start,
        .next_time = start + (always ? 0 : AUTO_DELAY_SECONDS),
    };
}

void progress_update(struct progress *progress)
{
    if (!progress->enabled)
        return;
    double time = now();
    bool hidden = progress->redraws && progress->started && progress->width == 0;
    if (time < progress->next_time && !hidden)
        return;
    progress->next_time = time + (progress->redraws ? REDRAW_SECONDS : LOG_SECONDS);
    draw(progress, false);
}

void progress_hide(struct progress *progress)
{
    if (progress->width == 0)
        return;
    fprintf(stderr, "\r%*s\r", progress->width, "");
    fflush(stderr);
    progress->width = 0;
}

void progress_finish(struct progress *progress)
{
    if (progress->enabled && progress->started)
        draw(progress, true);
}

/* How a batch is shared, for GPUs of several speeds beside one CPU. */
#include "batch/share.h"

#include "tests/unit/tap.h"

/* Each thread does a photograph in 32 ms, and all together do 500 a second. */
enum { THREADS = 16, PHOTO_BYTES = 1000000, CPU_RATE = 500 };

static const struct gpu_halves BOTH = {true, true}, ONE = {.encodes = true}, NEITHER;
static const struct job_result PHOTO = {
    .frames = 1, .decode_ms = 14, .filter_ms = 4, .encode_ms = 14};

static void note(struct share *share, int count, struct job_result result, struct gpu_halves halves)
{
    struct job_state state = {.result = result, .halves = halves};
    while (count-- > 0)
        share_note_cpu_job(share, &state, PHOTO_BYTES);
}

static struct share with_left(int photos)
{
    return (struct share){.threads = THREADS, .bytes_left = (double)photos * PHOTO_BYTES};
}

static bool starts(int photos_left, struct job_result result, struct gpu_halves halves)
{
    struct share share = with_left(photos_left);
    note(&share, THREADS, result, halves);
    return share_repays_start(&share);
}

/* After a second of a GPU that does `rate` photographs in one. */
static struct share with_gpu(int photos_left, double rate)
{
    struct share share = with_left(photos_left);
    note(&share, THREADS, PHOTO, BOTH);
    share.gpu_bytes = rate * PHOTO_BYTES;
    share.gpu_seconds = 1;
    return share;
}

static bool gets_one_more(int photos_left, double rate, int backlog)
{
    struct share share = with_gpu(photos_left, rate);
    return share_favours_gpu(&share, (double)backlog * PHOTO_BYTES, PHOTO_BYTES);
}

static bool gets_all(double rate)
{
    struct share share = with_gpu(10000, rate);
    return share_leaves_all_to_gpu(&share);
}

static void only_a_long_batch_repays_the_start(void)
{
    struct share unseen = with_left(1000000);
    EXPECT(!share_repays_start(&unseen), "before any job has ended");
    EXPECT(!starts(100, PHOTO, BOTH), "for 0.2 s of work");
    EXPECT(starts(1000, PHOTO, BOTH), "not for 2 s of work");
    EXPECT(!starts(1000, PHOTO, ONE), "for one half of that");
    EXPECT(starts(10000, PHOTO, ONE), "not for one half of 20 s");
}

static void work_that_a_gpu_cannot_spare_does_not_count(void)
{
    struct job_result failed = PHOTO, stream = PHOTO, tiny = {.frames = 1, .decode_ms = 0.1};
    failed.status = JOB_FAILED;
    stream.frames = 2;
    EXPECT(!starts(1000000, PHOTO, NEITHER), "for files that it cannot take");
    EXPECT(!starts(1000000, failed, BOTH), "for files that fail");
    EXPECT(!starts(1000000, stream, BOTH), "for streams");
    EXPECT(!starts(1000000, tiny, BOTH), "for files that cost only their opening");
}

static void a_resumed_batch_is_judged_by_the_files_that_are_done(void)
{
    struct share share = with_left(1000);
    note(&share, 9000, (struct job_result){.status = JOB_SKIPPED}, NEITHER);
    note(&share, THREADS, PHOTO, BOTH);
    EXPECT(share_repays_start(&share), "skipped files keep the GPU from starting");
}

static void an_untried_gpu_gets_work(void)
{
    EXPECT(gets_one_more(1000, 0, 0), "it gets none");
}

static void a_quick_gpu_gets_everything(void)
{
    EXPECT(gets_all(15 * CPU_RATE), "the CPU keeps a share");
    EXPECT(gets_one_more(1, 15 * CPU_RATE, 50), "not the last file");
}

static void a_gpu_as_quick_as_the_cpu_shares_to_the_end(void)
{
    EXPECT(!gets_all(CPU_RATE), "the CPU stands idle");
    EXPECT(gets_one_more(100, CPU_RATE, 90), "it gets less than half");
    EXPECT(!gets_one_more(100, CPU_RATE, 110), "it gets more than half");
}

static void a_slow_gpu_does_not_hold_up_the_end(void)
{
    EXPECT(!gets_all(CPU_RATE / 50.0), "the CPU stands idle");
    EXPECT(gets_one_more(10000, CPU_RATE / 50.0, 50), "it gets nothing early on");
    EXPECT(!gets_one_more(1000, CPU_RATE / 50.0, 50), "it gets 5 s of work with 2 s to go");
    EXPECT(!gets_one_more(10, CPU_RATE / 50.0, 0), "it gets one of the last files");
}

int main(void)
{
    RUN(only_a_long_batch_repays_the_start);
    RUN(work_that_a_gpu_cannot_spare_does_not_count);
    RUN(a_resumed_batch_is_judged_by_the_files_that_are_done);
    RUN(an_untried_gpu_gets_work);
    RUN(a_quick_gpu_gets_everything);
    RUN(a_gpu_as_quick_as_the_cpu_shares_to_the_end);
    RUN(a_slow_gpu_does_not_hold_up_the_end);
    return tap_finish();
}

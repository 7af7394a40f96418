/* Work that a CUDA graph captures. It gets a queue of its own, which frees nothing while the graph
 * exists, so that the graph may be replayed on any stream, and after its context has gone. */
#include "device/cuda/queue.h"

#include <stdatomic.h>
#include <stdlib.h>

struct capture {
    struct device device; /* a copy, since the engine may go first */
    struct queue *queue;
    cudaUserObject_t tie; /* which we hold until the queue is left, and the graph after that */
    enum cudaStreamCaptureMode former_mode;
    struct capture *next;
};

/* Like CUDA's mode of capture, this belongs to the thread. */
static _Thread_local struct capture *entered;

static struct capture *_Atomic ended;

/* CUDA calls it on a thread of its own, where no call of CUDA's is allowed. */
static void end_capture(void *object)
{
    struct capture *capture = object;
    capture->next = ended;
    while (!atomic_compare_exchange_weak(&ended, &capture->next, capture))
        ;
}

/* Waits for the device, if there are any. */
static void free_ended_captures(void)
{
    for (struct capture *capture = ended ? atomic_exchange(&ended, NULL) : NULL, *next; capture;
         capture = next) {
        next = capture->next;
        cuda_free_queue(capture->queue);
        free(capture);
    }
}

void capture_leave(struct cuda_queue *queue)
{
    struct capture *capture = queue->capture;
    if (!capture || capture != entered)
        return;
    entered = NULL;
    cudaThreadExchangeStreamCaptureMode(&capture->former_mode);
    if (capture->tie)
        cudaUserObjectRelease(capture->tie, 1);
    else
        end_capture(capture);
}

static struct queue *enter_new(const struct device *device, cudaStream_t stream, cudaGraph_t graph,
                               struct gpufilter_error *error)
{
    struct capture *capture = malloc(sizeof *capture);
    if (!capture) {
        (void)FAIL_NO_MEMORY(error);
        return NULL;
    }
    *capture = (struct capture){*device, .former_mode = cudaStreamCaptureModeRelaxed};
    struct queue *queue = capture->queue = cuda_new_queue(&capture->device, error);
    if (!queue || !cuda_enter(queue, &(void *){stream}, error)) {
        queue_free(queue);
        free(capture);
        return NULL;
    }
    entered = cuda_queue_of(queue)->capture = capture;
    queue->is_rehearsing = true;
    /* Any other mode forbids allocating. */
    cudaThreadExchangeStreamCaptureMode(&capture->former_mode);
    cudaError_t status = cudaUserObjectCreate(&capture->tie, capture, end_capture, 1,
                                              cudaUserObjectNoDestructorSync);
    if (status == cudaSuccess)
        status = cudaGraphRetainUserObject(graph, capture->tie, 1, 0);
    if (cuda_check(status, "give memory to the graph", error))
        return queue;
    cuda_leave(queue);
    return NULL;
}

struct queue *cuda_enter_capture(struct queue *base, struct gpufilter_error *error)
{
    cudaStream_t stream = cuda_queue_of(base)->launch.stream;
    enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    cudaGraph_t graph;
#if CUDART_VERSION >= 13000
    cudaError_t answer = cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL, NULL);
#else
    cudaError_t answer = cudaStreamGetCaptureInfo(stream, &status, NULL, &graph, NULL, NULL);
#endif
    if (answer == cudaSuccess && status == cudaStreamCaptureStatusNone) {
        free_ended_captures();
        return base;
    }
    bool is_active = cuda_check(answer, "join the stream", error) &&
                     (status == cudaStreamCaptureStatusActive ||
                      cuda_check(cudaErrorStreamCaptureInvalidated, "join the graph", error));
    cuda_leave(base);
    return is_active ? enter_new(base->device, stream, graph, error) : NULL;
}

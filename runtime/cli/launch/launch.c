// `heddle launch`: one kernel with no host program, on top of heddle.h.
#include "runtime/capture/recorder.h"
#include "runtime/cli/capture_file.h"
#include "runtime/cli/command.h"
#include "runtime/cli/launch/argument.h"
#include "runtime/cli/launch/captured.h"
#include "runtime/cli/launch/data.h"
#include "runtime/cli/launch/search.h"
#include "runtime/kernel_name.h"
#include "runtime/library/handles.h"

#include <stdlib.h>
#include <string.h>

struct session {
    struct cli_request *request;
    struct heddle_context *context;
    struct heddle_kernel *kernel;

    // For a capture, in place of the kernel.
    struct cli_capture_file file;
    struct capture_replay replay;
};

// For the outcome of a call into the library.
static enum cli_status check(const struct session *session, enum heddle_status status) {
    if (!status) return CLI_OK;
    fflush(stdout);
    gpgpu_message("error: %s", heddle_context_error(session->context));
    switch (status) {
    case HEDDLE_INVALID_ARGUMENT: return CLI_WRONG_USAGE;
    case HEDDLE_UNSUPPORTED: return CLI_UNSUPPORTED;
    case HEDDLE_FAULT: return CLI_FAULT;
    default: return CLI_INVALID_INPUT;
    }
}

// Under `run` one list serves many grids. Here, an item that misses the grid is a mistake.
static bool check_blocks(const struct emu_block_filter *filter, struct heddle_dim3 size) {
    struct emu_dim3 grid = {size.x, size.y, size.z};
    for (unsigned index = 0; index < filter->count; index++) {
        const struct emu_block_range *range = &filter->ranges[index];
        const uint64_t *first = range->first;
        if (range->linear ? first[0] >= emu_volume(grid)
                          : first[0] >= grid.x || first[1] >= grid.y || first[2] >= grid.z)
            return CLI_FAIL("item %u of --blocks is outside the grid of (%u, %u, %u); blocks count from 0",
                            index + 1, grid.x, grid.y, grid.z);
    }
    return true;
}

static enum cli_status load_kernel(struct session *session) {
    struct cli_code code;
    struct heddle_module *module = NULL;
    enum cli_status status = cli_search(session->request, session->context->options.device, &code);
    if (!status)
        status = check(session,
                       heddle_module_load(session->context, code.module_name, code.text, code.size, &module));
    if (!status) status = check(session, heddle_module_find_kernel(module, code.kernel, &session->kernel));
    cli_code_free(&code);
    return status;
}

static enum cli_status allocate(const struct session *session, struct cli_buffer *buffer) {
    struct heddle_buffer *memory;
    enum heddle_status status =
        heddle_buffer_create(session->context, buffer->name, cli_array_size(&buffer->array),
                             buffer->mode == CLI_IN ? HEDDLE_READ_ONLY : 0, &memory);
    if (!status) buffer->array.bytes = heddle_buffer_data(memory);
    return check(session, status);
}

// A buffer with a shape is allocated first, so that an absurd one is refused before its data is generated.
static enum cli_status fill(const struct session *session, struct cli_buffer *buffer) {
    struct cli_array data = buffer->array;
    enum cli_status status = data.shape.rank ? allocate(session, buffer) : CLI_OK;
    if (status || !buffer->source) return status;
    if (!cli_data_read(buffer->source, buffer->name, &data)) status = CLI_INVALID_INPUT;
    buffer->array.shape = data.shape;
    if (!status && !buffer->array.bytes) status = allocate(session, buffer);
    if (!status) memcpy(buffer->array.bytes, data.bytes, cli_array_size(&data));
    free(data.bytes);
    return status;
}

// An output without a shape takes that of what is expected.
static enum cli_status read_expected(const struct session *session, struct cli_action *action) {
    struct cli_buffer *buffer = action->buffer;
    action->expected = (struct cli_array){buffer->array.type, buffer->array.shape, NULL};
    if (!cli_data_read(action->operand, buffer->name, &action->expected)) return CLI_INVALID_INPUT;
    buffer->array.shape = action->expected.shape;
    return buffer->array.bytes ? CLI_OK : allocate(session, buffer);
}

static enum cli_status read_expectations(const struct session *session) {
    const struct cli_request *request = session->request;
    enum cli_status status = CLI_OK;
    for (size_t index = 0; !status && index < request->action_count; index++)
        if (request->actions[index].kind == CLI_EXPECT)
            status = read_expected(session, &request->actions[index]);
    return status;
}

static enum cli_status read_data(const struct session *session) {
    const struct cli_request *request = session->request;
    enum cli_status status = CLI_OK;
    for (size_t index = 0; !status && index < request->buffers.count; index++)
        status = fill(session, &request->buffers.items[index]);
    return status ? status : read_expectations(session);
}

static enum cli_status run_kernel(const struct session *session) {
    const struct cli_request *request = session->request;
    struct heddle_launch launch = request->launch;
    struct heddle_argument *arguments = calloc(request->argument_count + 1, sizeof *arguments);
    if (!arguments) return check(session, library_out_of_memory(session->context));
    launch.arguments = arguments;
    launch.argument_count = request->argument_count;
    bool bound = true;
    for (size_t index = 0; bound && index < request->argument_count; index++)
        bound = cli_argument_bind(request->arguments[index], session->kernel, index, &request->buffers,
                                  &arguments[index]);
    enum cli_status status =
        bound ? check(session, heddle_kernel_launch(session->kernel, &launch)) : CLI_WRONG_USAGE;
    for (size_t index = 0; index < request->argument_count; index++)
        free((void *)arguments[index].value);
    free(arguments);
    return status;
}

// One failure does not stop the others, so a buffer that differs is still saved.
static enum cli_status deliver(const struct cli_request *request) {
    bool saved = true, matched = true;
    for (const struct cli_action *action = request->actions;
         action != request->actions + request->action_count; action++) {
        const struct cli_buffer *buffer = action->buffer;
        if (action->kind == CLI_PRINT) cli_data_print(buffer->name, &buffer->array);
        if (action->kind == CLI_SAVE) saved &= cli_data_save(action->operand, &buffer->array);
        if (action->kind == CLI_EXPECT)
            matched &= cli_compare(buffer->name, &buffer->array, &action->expected, request->tolerance);
        fflush(stdout);
    }
    return !saved ? CLI_INVALID_INPUT : !matched ? CLI_MISMATCH : CLI_OK;
}

static enum cli_status launch_as_typed(struct session *session) {
    const struct cli_request *request = session->request;
    enum cli_status status = check(session, library_start(session->context));
    if (!status && !check_blocks(&session->context->options.blocks, request->launch.grid))
        status = CLI_WRONG_USAGE;
    if (!status) status = load_kernel(session);
    if (!status) status = check(session, library_check_count(session->kernel, request->argument_count));
    if (!status) status = read_data(session);
    return status ? status : run_kernel(session);
}

static enum cli_status open_capture(struct session *session) {
    const struct cli_request *request = session->request;
    const struct capture *capture = &session->file.capture;
    enum cli_status status = cli_capture_open(&session->file, request->path);
    if (status) return status;
    if (!gpgpu_name_fit(capture->kernel, request->kernel)) {
        gpgpu_message("error: %s is a capture of %s, not of '%s'", request->path, capture->kernel,
                      request->kernel);
        return CLI_WRONG_USAGE;
    }
    struct gpgpu_options *options = &session->context->options;
    struct heddle_dim3 grid = {capture->grid.x, capture->grid.y, capture->grid.z};
    if (!options->device) options->device = capture->target;
    return check_blocks(&options->blocks, grid) ? CLI_OK : CLI_WRONG_USAGE;
}

// A launch that was accepted once can be refused only for an option's sake, or because the file is wrong.
static enum cli_status check_replay(const struct session *session, enum gpgpu_status outcome) {
    const struct gpgpu_options *options = &session->context->options;
    bool is_changed = options->blocks.count || options->device != session->file.capture.target;
    enum cli_status status = check(session, library_translate(session->context, outcome));
    return status == CLI_WRONG_USAGE && !is_changed ? CLI_INVALID_INPUT : status;
}

static enum cli_status launch_as_captured(struct session *session) {
    struct capture_replay *replay = &session->replay;
    enum cli_status status = open_capture(session);
    if (!status) status = check(session, library_start(session->context));
    if (!status)
        status = check_replay(session,
                              capture_replay_prepare(replay, &session->file.capture, session->context->gpu));
    if (!status && !cli_find_captured_buffers(session->request, replay)) status = CLI_WRONG_USAGE;
    if (!status) status = read_expectations(session);
    return status ? status : check_replay(session, capture_replay_run(replay));
}

static enum cli_status carry_out(struct session *session) {
    enum cli_status status =
        session->request->is_capture ? launch_as_captured(session) : launch_as_typed(session);
    if (status) return status;
    status = deliver(session->request);
    if (session->context->gpu->observers.trace_failed) return CLI_INVALID_INPUT;
    const struct capture_recorder *recorder = session->context->gpu->recorder;
    return recorder && !capture_recorder_succeeded(recorder) ? CLI_INVALID_INPUT : status;
}

static int start(struct cli_request *request) {
    struct session session = {.request = request, .context = heddle_context_create()};
    if (!session.context) {
        gpgpu_message("error: out of memory");
        return CLI_INVALID_INPUT;
    }
    int status = (int)carry_out(&session);
    if (session.context->gpu) status = gpgpu_context_notice_exit(session.context->gpu, status);
    heddle_context_destroy(session.context);
    capture_replay_free(&session.replay);
    cli_capture_close(&session.file);
    return status;
}

int heddle_launch(int count, char **arguments) {
    struct cli_request request;
    int status = (int)cli_request_parse(&request, (size_t)count - 1, arguments + 1);
    if (!status) status = request.wants_help ? heddle_help() : start(&request);
    cli_request_free(&request);
    return status;
}

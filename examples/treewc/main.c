/* treewc: `wc -lc` for every regular file of a tree, on all three of Weft's engines.
 *
 * The main thread walks the tree and gives each file to a thread pool. A timer draws the progress
 * line. The fork-join pool splits large files and sorts the results.
 *
 * Exit status: 0; 1 if something could not be read or written; 2 for bad usage; 130 after Ctrl-C.
 */
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <weft/weft.h>

#include "file.h"
#include "walk.h"

enum { EXIT_USAGE = 2, EXIT_INTERRUPTED = 128 + SIGINT };

static const char usage[] = "usage: treewc [--executor SPEC] [DIR]\n"
                            "Prints LINES BYTES PATH for each regular file under DIR.\n"
                            "  DIR   default: /usr/include\n"
                            "  SPEC  default: \"fixed threads=cpus\"\n";

static void request_stop(int)
{
    atomic_store(&stop_requested, true);
}

static int draw_progress(void *pool)
{
    weft_stats stats;
    int error = weft_get_stats(pool, &stats);
    if (!error) {
        fprintf(stderr, "\r%" PRIu64 " of %" PRIu64 " files counted\033[K", stats.completed_count,
                stats.task_count);
    }
    return error;
}

/* Returns the executor that draws the line, or NULL if there is to be none. */
static weft_executor *start_progress(weft_executor *pool)
{
    weft_executor *timers = isatty(STDERR_FILENO) ? weft_executors_scheduled(1, nullptr) : nullptr;
    if (timers)
        weft_schedule_at_fixed_rate(timers, draw_progress, pool, 0, 100 * WEFT_MILLISECOND,
                                    nullptr);
    return timers;
}

static void end_progress(weft_executor *timers)
{
    if (timers) {
        weft_close(timers);
        fputs("\r\033[K", stderr);
    }
}

static void submit_file(tree_file *file, void *pool)
{
    /* A refused task is still ours. Doing it here also holds the walk back. */
    if (weft_execute(pool, count_file, file) != 0)
        count_file(file);
}

static void count_tree(weft_executor *pool, const char *root, file_list *files)
{
    weft_executor *progress = start_progress(pool);
    walk_tree(root, files, submit_file, pool);
    weft_shutdown(pool);
    weft_await_termination(pool, WEFT_FOREVER);

    /* A spec may ask for a policy that discards tasks, but every file has to be counted. */
    for (size_t i = 0; i < files->count; i++) {
        if (!files->items[i]->done)
            count_file(files->items[i]);
    }
    end_progress(progress);
}

static int compare_paths(const void *a, const void *b, void *)
{
    return strcmp((*(tree_file *const *)a)->path, (*(tree_file *const *)b)->path);
}

/* Prints the files in path order. False if any could not be read, or the printing failed. */
static bool print_files(file_list *files)
{
    if (files->count > 1 && weft_parallel_sort(nullptr, files->items, files->count,
                                               sizeof(tree_file *), compare_paths, nullptr) != 0) {
        fprintf(stderr, "treewc: %s\n", weft_last_error());
        return false;
    }

    bool all_read = true;
    for (size_t i = 0; i < files->count && !atomic_load(&stop_requested); i++) {
        const tree_file *file = files->items[i];
        if (file->error) {
            fprintf(stderr, "treewc: %s: %s\n", file->path,
                    file->error < 0 ? weft_strerror(file->error) : strerror(file->error));
            all_read = false;
        } else {
            printf("%" PRIu64 " %" PRIu64 " %s\n", file->found.lines, file->found.bytes,
                   file->path);
        }
    }
    if (!atomic_load(&stop_requested) && (fflush(stdout) != 0 || ferror(stdout))) {
        perror("treewc: standard output");
        return false;
    }
    return all_read;
}

static void print_summary(const file_list *files, const weft_executor *pool, weft_ns elapsed)
{
    size_t counted = 0;
    tally total = {};
    for (size_t i = 0; i < files->count; i++) {
        const tree_file *file = files->items[i];
        if (file->done && !file->error) {
            counted++;
            total.lines += file->found.lines;
            total.bytes += file->found.bytes;
        }
    }
    fprintf(stderr, "%zu files, %" PRIu64 " lines, %" PRIu64 " bytes in %.3f s\n", counted,
            total.lines, total.bytes, (double)elapsed / WEFT_SECOND);

    weft_stats stats;
    if (weft_get_stats(pool, &stats) == 0) {
        fprintf(stderr,
                "%s: %d workers at most, %" PRIu64 " tasks, %" PRIu64 " completed, %" PRIu64
                " dropped, %" PRIu64 " rejected\n",
                weft_get_name(pool), stats.largest_pool_size, stats.task_count,
                stats.completed_count, stats.dropped_count, stats.rejected_count);
    }
}

static int run(weft_executor *pool, const char *root)
{
    /* Workers block signals, so the handler runs on this thread. */
    sigaction(SIGINT, &(struct sigaction){.sa_handler = request_stop}, nullptr);

    weft_ns start = weft_now(nullptr);
    file_list files = {};
    count_tree(pool, root, &files);
    int status = !atomic_load(&stop_requested) && print_files(&files) ? EXIT_SUCCESS : EXIT_FAILURE;
    if (atomic_load(&stop_requested)) {
        fputs("treewc: interrupted\n", stderr);
        status = EXIT_INTERRUPTED;
    }
    print_summary(&files, pool, weft_now(nullptr) - start);
    file_list_free(&files);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"executor", required_argument, nullptr, 'e'}, {"help", no_argument, nullptr, 'h'}, {}};
    const char *spec = nullptr;
    for (int option; (option = getopt_long(argc, argv, "e:h", options, nullptr)) != -1;) {
        if (option != 'e') {
            fputs(usage, option == 'h' ? stdout : stderr);
            return option == 'h' ? EXIT_SUCCESS : EXIT_USAGE;
        }
        spec = optarg;
    }
    if (argc - optind > 1) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }

    const weft_thread_factory threads = {.name = "treewc-%d"};
    weft_executor *pool = spec ? weft_executors_from_spec(spec, &threads, nullptr)
                               : weft_executors_fixed(weft_cpu_count(), &threads);
    if (!pool) {
        fprintf(stderr, "treewc: %s\n", weft_last_error());
        return weft_last_error_code() == WEFT_INVALID ? EXIT_USAGE : EXIT_FAILURE;
    }
    int status = run(pool, optind < argc ? argv[optind] : "/usr/include");
    weft_close(pool);
    return status;
}

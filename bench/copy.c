/*
 * The baseline of the heap benchmarks: copies a process's writable memory into fresh memory, and
 * prints how many milliseconds that took.
 *
 * usage: copy PID
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>

static double
Milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static int
Copy(pid_t pid, unsigned long start, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct iovec to = {bytes, size};
    struct iovec from = {(void *)start, size}; /* NOLINT(performance-no-int-to-ptr) */

    return bytes != MAP_FAILED && process_vm_readv(pid, &to, 1, &from, 1, 0) == (ssize_t)size;
}

int
main(int argc, char **argv)
{
    char line[4096];
    pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;

    snprintf(line, sizeof line, "/proc/%d/maps", pid);
    FILE *maps = fopen(line, "r");
    double began = Milliseconds();

    if (maps == NULL) {
        perror(line);
        return 1;
    }
    while (fgets(line, sizeof line, maps) != NULL) {
        char *rest;
        unsigned long start = strtoul(line, &rest, 16);
        unsigned long end = strtoul(rest + 1, &rest, 16);

        if (rest[1] == 'r' && rest[2] == 'w' && !Copy(pid, start, end - start)) {
            perror("process_vm_readv");
            return 1;
        }
    }
    printf("%.3f\n", Milliseconds() - began);
    return fclose(maps);
}

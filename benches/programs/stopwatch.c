// stopwatch RUNS INPUT PROGRAM [ARGUMENT...]: runs the program with the file INPUT as its stdin, and
// prints "WALL CPU" in microseconds for each run. Spawning from Node takes longer than /bin/true does.
#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

extern char **environ;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e6 + time.tv_nsec / 1e3;
}

static double microseconds(struct timeval time) { return time.tv_sec * 1e6 + time.tv_usec; }

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, 0, argv[2], O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&files, 1, "/dev/null", O_WRONLY, 0);
  for (int runs = atoi(argv[1]); runs > 0; runs--) {
    pid_t pid;
    int status;
    struct rusage used;
    double begun = now();
    int error = posix_spawn(&pid, argv[3], &files, NULL, argv + 3, environ);
    if (error) errx(1, "%s: %s", argv[3], strerror(error));
    if (wait4(pid, &status, 0, &used) < 0 || status) errx(1, "%s failed", argv[3]);
    printf("%.1f %.0f\n", now() - begun, microseconds(used.ru_utime) + microseconds(used.ru_stime));
  }
}

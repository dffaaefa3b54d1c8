// audience PORT COUNT REQUEST: opens COUNT event streams on loopback and prints a line. Then, for each
// number on stdin, it reads that many more events from every stream and prints the monotonic time in
// nanoseconds. Each event has one '~'. A stream that ends or gets an event too many is an error.
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

static char buffer[1 << 18];

struct stream {
  int socket, events;
};

static int subscribe(int port, const char *request) {
  struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  int stream = socket(AF_INET, SOCK_STREAM, 0);
  // Closing resets the connection, so that thousands of ports are free again at once.
  setsockopt(stream, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
  if (connect(stream, (void *)&to, sizeof to) || write(stream, request, strlen(request)) < 0) err(1, "subscribing");
  if (read(stream, buffer, sizeof buffer) < 12 || memcmp(buffer, "HTTP/1.1 200", 12)) errx(1, "%.200s", buffer);
  return stream;
}

// Returns whether this read brought the stream to `wanted` events.
static int receive(struct stream *stream, int wanted) {
  int before = stream->events, size = read(stream->socket, buffer, sizeof buffer);
  if (size <= 0) errx(1, "a stream ended");
  for (char *at = buffer; (at = memchr(at, '~', buffer + size - at)); at++) stream->events++;
  if (stream->events > wanted) errx(1, "a stream had more events than were published");
  return before < wanted && stream->events == wanted;
}

static void print_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  dprintf(1, "%lld\n", now.tv_sec * 1000000000LL + now.tv_nsec);
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  int count = atoi(argv[2]), poll = epoll_create1(0);
  struct stream *streams = calloc(count, sizeof *streams);
  for (struct stream *stream = streams; stream < streams + count; stream++) {
    stream->socket = subscribe(atoi(argv[1]), argv[3]);
    epoll_ctl(poll, EPOLL_CTL_ADD, stream->socket, &(struct epoll_event){EPOLLIN, {.ptr = stream}});
  }
  print_time();
  for (int wanted = 0, more; scanf("%d", &more) == 1; print_time()) {
    wanted += more;
    for (int waiting = count; waiting > 0;) {
      struct epoll_event ready[1024];
      for (int at = 0, end = epoll_wait(poll, ready, 1024, -1); at < end; at++)
        waiting -= receive(ready[at].data.ptr, wanted);
    }
  }
}

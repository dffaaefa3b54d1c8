// trivial TOOLS [RECORD]: a stdio MCP server whose tools t0, t1, ... answer with their `text`.
// It scans compact JSON and does not parse it, so that it costs next to nothing.
// With RECORD it first writes "PID MONOTONIC_NANOSECONDS" there, and outlives its stdin, as a service does.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static char line[65536];

// Copies the scalar after `key`, quotes included. Returns 0 if there is none.
static int scalar(const char *key, char out[256]) {
  const char *at = strstr(line, key);
  return at && sscanf(at + strlen(key), "%255[^,}]", out) == 1;
}

static void record_start(const char *path) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  FILE *record = fopen(path, "w");
  if (!record) exit(1);
  fprintf(record, "%d %lld\n", getpid(), now.tv_sec * 1000000000LL + now.tv_nsec);
  fclose(record);
}

static void list(int tools) {
  printf("\"result\":{\"tools\":[");
  for (int tool = 0; tool < tools; tool++)
    printf("%s{\"name\":\"t%d\",\"description\":\"Answers with the text that it is given.\",\"inputSchema\":"
           "{\"type\":\"object\",\"properties\":{\"text\":{\"type\":\"string\"}}}}",
           tool ? "," : "", tool);
  puts("]}}");
}

int main(int argc, char **argv) {
  char id[256], method[256], text[256];
  if (argc < 2) return 2;
  if (argc > 2) record_start(argv[2]);
  while (fgets(line, sizeof line, stdin)) {
    if (!scalar("\"id\":", id) || !scalar("\"method\":", method)) continue;
    printf("{\"jsonrpc\":\"2.0\",\"id\":%s,", id);
    if (!strcmp(method, "\"tools/call\"") && scalar("\"text\":", text))
      printf("\"result\":{\"content\":[{\"type\":\"text\",\"text\":%s}]}}\n", text);
    else if (!strcmp(method, "\"initialize\""))
      puts("\"result\":{\"protocolVersion\":\"2025-03-26\",\"capabilities\":{\"tools\":{}},"
           "\"serverInfo\":{\"name\":\"trivial\",\"version\":\"1\"}}}");
    else if (!strcmp(method, "\"tools/list\""))
      list(atoi(argv[1]));
    else if (!strcmp(method, "\"ping\""))
      puts("\"result\":{}}");
    else
      puts("\"error\":{\"code\":-32601,\"message\":\"Method not found\"}}");
    fflush(stdout);
  }
  while (argc > 2) pause();
}

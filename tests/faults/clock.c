/* Preloaded into the binary, this sets its clock $FAULT_CLOCK seconds ahead. Its timers keep their pace. */
#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = syscall(SYS_clock_gettime, clock, time);
    if (result == 0 && clock == CLOCK_REALTIME) time->tv_sec += atol(getenv("FAULT_CLOCK"));
    return result;
}

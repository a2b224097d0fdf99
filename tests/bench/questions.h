/* What the idle driver has been asked on this thread. The timed programs ask nothing themselves. */
#ifndef QUESTIONS_H
#define QUESTIONS_H

struct questions {
    long about_thread; /* its context, or its capture mode */
    long about_object; /* a stream, a pool or a device */
    long readings;     /* of NVML */
};

/* NVIDIA's driver has no such function. */
struct questions idle_questions(void) __attribute__((weak));

#endif

/* Offers the library of the back ends to the runtimes, through the variables in which each looks
 * for a tool. Every process does so for itself when it starts, so no launcher has to pass them on,
 * and a tool that the user has named by then keeps its place. */
#ifndef TRACER_DEVICES_OFFERING_H
#define TRACER_DEVICES_OFFERING_H

/* If the process has a runtime that cannot have loaded the back ends, says why. Otherwise NULL. */
const char *offering_missed_cuda(void);
const char *offering_missed_opencl(void);

#endif

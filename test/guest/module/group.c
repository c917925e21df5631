// SPDX-License-Identifier: GPL-2.0
// A test-only module with one group of events.h. Writing "EVENT TEXT NUMBER..." to its `fire`
// parameter fires that event.

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/slab.h>

#define CREATE_TRACE_POINTS
#include "events.h"

#define FIRE(name, ...) \
  if (strcmp(event, #name) == 0) trace_##name(__VA_ARGS__)

#if GROUP == 3
// The kernel lists the strings of this section in printk_formats, and no others.
static const char* listed_heap __section("__trace_printk_fmt") __used = "system";

static const char* heap_name(const char* text) {
  return strcmp(text, "system") == 0 ? READ_ONCE(listed_heap) : "unlisted";
}
#endif

static int fire(const char* line, const struct kernel_param* parameter) {
  char event[32];
  char text[32];
  s64 v[5] = {};
  if (sscanf(line, "%31s %31s %lld %lld %lld %lld %lld", event, text, v, v + 1, v + 2, v + 3,
             v + 4) < 2)
    return -EINVAL;
  // An event of the kernel's own, with an address in this module.
  if (strcmp(event, "kmalloc") == 0) kfree(kmalloc(v[0], GFP_KERNEL));
  if (strcmp(event, "oops") == 0) WRITE_ONCE(*(int*)(long)v[0], 1);
#if GROUP == 1
  FIRE(dma_heap_stat, v);
#elif GROUP == 2
  FIRE(ion_stat, v);
#elif GROUP == 3
  FIRE(ion_heap_grow, heap_name(text), v);
  FIRE(ion_heap_shrink, heap_name(text), v);
#elif GROUP == 4
  FIRE(lowmemory_kill, text, v);
#elif GROUP == 5
  FIRE(mali_KCPU_CQS_SET, v);
  FIRE(mali_KCPU_CQS_WAIT_START, v);
  FIRE(mali_KCPU_CQS_WAIT_END, v);
  FIRE(mali_KCPU_FENCE_SIGNAL, v);
  FIRE(mali_KCPU_FENCE_WAIT_START, v);
  FIRE(mali_KCPU_FENCE_WAIT_END, v);
  FIRE(mali_CSF_INTERRUPT_START, v);
  FIRE(mali_CSF_INTERRUPT_END, v);
#else
  FIRE(every_field, text, v);
#endif
  return 0;
}

static const struct kernel_param_ops fire_operations = {.set = fire};
module_param_cb(fire, &fire_operations, NULL, 0200);
MODULE_DESCRIPTION("Scripted trace events for tracerd's tests");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0
// A test-only driver that leaks. Writing "kmalloc MIB", "pages MIB" or "vmalloc MIB" to its `fire`
// parameter takes that much. Removing the module gives it all back.

#include <linux/list.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

// Each block begins with its place in the list of its kind.
static LIST_HEAD(objects);
static LIST_HEAD(pages);
static LIST_HEAD(areas);

static int keep(void* block, struct list_head* list) {
  if (!block) return -ENOMEM;
  list_add(block, list);
  return 0;
}

// Before Linux 6.1, the two have tracepoints of their own.
static noinline int queue_frame(void) {
  static bool names_node;
  names_node = !names_node;
  return keep(names_node ? kmalloc_node(SZ_4K, GFP_KERNEL, 0) : kmalloc(SZ_4K, GFP_KERNEL),
              &objects);
}

static noinline int grow_pool(void) {
  struct page* page = alloc_pages(GFP_KERNEL, 0);
  return keep(page ? page_address(page) : NULL, &pages);
}

static noinline int load_firmware_copy(void) { return keep(vmalloc(SZ_1M), &areas); }

static int repeat(int (*take)(void), unsigned long times) {
  int error = 0;
  while (times-- > 0 && !error) {
    error = take();
    cond_resched();
  }
  return error;
}

static int fire(const char* line, const struct kernel_param* parameter) {
  unsigned long mebibytes;
  if (sscanf(line, "kmalloc %lu", &mebibytes) == 1)
    return repeat(queue_frame, mebibytes * (SZ_1M / SZ_4K));
  if (sscanf(line, "pages %lu", &mebibytes) == 1)
    return repeat(grow_pool, mebibytes * (SZ_1M / PAGE_SIZE));
  if (sscanf(line, "vmalloc %lu", &mebibytes) == 1) return repeat(load_firmware_copy, mebibytes);
  return -EINVAL;
}

static void __exit give_back(void) {
  struct list_head *block, *next;
  list_for_each_safe(block, next, &objects) kfree(block);
  list_for_each_safe(block, next, &pages) free_page((unsigned long)block);
  list_for_each_safe(block, next, &areas) vfree(block);
}

static const struct kernel_param_ops fire_operations = {.set = fire};
module_param_cb(fire, &fire_operations, NULL, 0200);
module_exit(give_back);
MODULE_DESCRIPTION("A driver that leaks, for tracerd's tests");
MODULE_LICENSE("GPL");

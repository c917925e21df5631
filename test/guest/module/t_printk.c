// SPDX-License-Identifier: GPL-2.0
// A test-only module. Writing a word to its `fire` parameter calls trace_printk in every way, and
// then t_printk_probed, which is there to be probed.

#include <linux/err.h>
#include <linux/module.h>
#include <linux/sched.h>

// Probes fetch from it by offset, so its layout is the same on every machine.
struct probed {
  s8 small;
  u8 letter;
  s16 shorts[3];
  s64 wide;
  char text[8];
  // These are at 24.
  const char* strings[4];
};

noinline int t_printk_probed(const struct probed* values, const void* const* functions);
noinline int t_printk_probed(const struct probed* values, const void* const* functions) {
  asm volatile("" : : "r"(values), "r"(functions) : "memory");
  return -ENOENT;
}
EXPORT_SYMBOL_GPL(t_printk_probed);

static noinline void t_printk_say(const char* word) {
  static const u8 address[] = {10, 0, 2, 15, 0xfe, 0x80};
  const char* computed_format = "computed %d\n";
  OPTIMIZER_HIDE_VAR(computed_format);

  trace_printk("answer=%d who=%s\n", 42, word);
  trace_printk("no arguments\n");
  trace_puts("100% \"plain\"\n");
  trace_printk("%c %lld %hd %hhu %s %lu %zu %llx %#x %o %%\n", 'c', -5000000000LL, (short)-2,
               (u8)200, "odd", ULONG_MAX, sizeof(long), 0x123456789abULL, 255, 8);
  trace_printk("[%5d] [%-6s] [%*d] [%.*s] [%08lx] [%s]\n", -3, "ab", -4, 7, 2, "abcdef", 0xbeefUL,
               "");
  trace_printk("%ps %pS %ps %px %pe %pe %d\n", schedule, (char*)schedule + 4, t_printk_probed,
               (void*)0x1234, ERR_PTR(-ENOMEM), ERR_PTR(-EPROBE_DEFER), 1);
  trace_printk("%pI4 %pM %*ph %d\n", address, address, 3, address, 2);
  trace_printk("first\t%d\nsecond %d\n", 1, 2);
  trace_printk("%s", "ends in its argument\n");
  trace_printk(computed_format, 3);
}

static int fire(const char* line, const struct kernel_param* parameter) {
  static const void* const functions[] = {schedule, yield};
  static const struct probed values = {
      -2, 'q', {-3, 0, 300}, -5000000000LL, "inline", {"one", "", NULL, "four"}};
  char word[32];
  if (sscanf(line, "%31s", word) != 1) return -EINVAL;
  t_printk_say(word);
  return t_printk_probed(&values, functions) == -ENOENT ? 0 : -EINVAL;
}

static const struct kernel_param_ops fire_operations = {.set = fire};
module_param_cb(fire, &fire_operations, NULL, 0200);
MODULE_DESCRIPTION("Calls of trace_printk for tracerd's tests");
MODULE_LICENSE("GPL");

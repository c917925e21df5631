// SPDX-License-Identifier: GPL-2.0
// Android's and vendors' events, with their devices' layouts, and one event with every kind of
// field. The kernel reads this file several times for each group, so it has no include guard.

#include <linux/tracepoint.h>
#include <linux/version.h>

// A kernel that has no fields at relative places gets plain ones.
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0)
#define __rel_string __string
#define __rel_dynamic_array __dynamic_array
#define __get_rel_str __get_str
#define __get_rel_dynamic_array __get_dynamic_array
#endif

#undef TRACE_SYSTEM

// clang-format off
#if GROUP == 1
#define TRACE_SYSTEM dmabuf_heap
TRACE_EVENT(dma_heap_stat, TP_PROTO(const s64* v), TP_ARGS(v),
  TP_STRUCT__entry(
    __field(unsigned long, inode) __field(long, len) __field(unsigned long, total_allocated)),
  TP_fast_assign(__entry->inode = v[0]; __entry->len = v[1]; __entry->total_allocated = v[2];),
  TP_printk("inode=%lu len=%ldB total_allocated=%luB",
    __entry->inode, __entry->len, __entry->total_allocated));

#elif GROUP == 2
#define TRACE_SYSTEM ion
TRACE_EVENT(ion_stat, TP_PROTO(const s64* v), TP_ARGS(v),
  TP_STRUCT__entry(
    __field(unsigned int, buffer_id) __field(long, len) __field(unsigned long, total_allocated)),
  TP_fast_assign(__entry->buffer_id = v[0]; __entry->len = v[1]; __entry->total_allocated = v[2];),
  TP_printk("buffer_id=%u len=%ldB total_allocated=%ldB",
    __entry->buffer_id, __entry->len, __entry->total_allocated));

#elif GROUP == 3
#define TRACE_SYSTEM kmem
#ifdef HEAP_NAME_IS_STRING
DECLARE_EVENT_CLASS(ion_heap, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v),
  TP_STRUCT__entry(__string(heap_name, name) __field(size_t, len) __field(long, total_allocated)),
  TP_fast_assign(
    strcpy(__get_str(heap_name), name); __entry->len = v[0]; __entry->total_allocated = v[1];),
  TP_printk("heap_name=%s, len=%zu, total_allocated=%ld",
    __get_str(heap_name), __entry->len, __entry->total_allocated));
#else
DECLARE_EVENT_CLASS(ion_heap, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v),
  TP_STRUCT__entry(
    __field(const char*, heap_name) __field(size_t, len) __field(long, total_allocated)),
  TP_fast_assign(__entry->heap_name = name; __entry->len = v[0]; __entry->total_allocated = v[1];),
  TP_printk("heap_name=%s, len=%zu, total_allocated=%ld",
    __entry->heap_name, __entry->len, __entry->total_allocated));
#endif
DEFINE_EVENT(ion_heap, ion_heap_grow, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v));
DEFINE_EVENT(ion_heap, ion_heap_shrink, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v));

#elif GROUP == 4
#define TRACE_SYSTEM lowmemorykiller
TRACE_EVENT(lowmemory_kill, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v),
  TP_STRUCT__entry(
    __array(char, comm, 16) __field(pid_t, pid) __field(long, pagecache_size)
    __field(long, pagecache_limit) __field(long, free)),
  TP_fast_assign(
    strscpy_pad(__entry->comm, name, 16); __entry->pid = v[0]; __entry->pagecache_size = v[1];
    __entry->pagecache_limit = v[2]; __entry->free = v[3];),
  TP_printk("%s (%d), page cache %ldkB (limit %ldkB), free %ldKb",
    __entry->comm, __entry->pid, __entry->pagecache_size, __entry->pagecache_limit, __entry->free));

#elif GROUP == 5
#define TRACE_SYSTEM mali
DECLARE_EVENT_CLASS(mali_queue, TP_PROTO(const s64* v), TP_ARGS(v),
  TP_STRUCT__entry(
    __field(u64, info_val1) __field(u64, info_val2) __field(pid_t, kctx_tgid)
    __field(u32, kctx_id) __field(u8, id)),
  TP_fast_assign(
    __entry->kctx_tgid = v[0]; __entry->kctx_id = v[1]; __entry->id = v[2];
    __entry->info_val1 = v[3]; __entry->info_val2 = v[4];),
  TP_printk("kctx=%d_%u id=%u info_val1=0x%llx info_val2=0x%llx",
    __entry->kctx_tgid, __entry->kctx_id, __entry->id, __entry->info_val1, __entry->info_val2));
DEFINE_EVENT(mali_queue, mali_KCPU_CQS_SET, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_queue, mali_KCPU_CQS_WAIT_START, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_queue, mali_KCPU_CQS_WAIT_END, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_queue, mali_KCPU_FENCE_SIGNAL, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_queue, mali_KCPU_FENCE_WAIT_START, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_queue, mali_KCPU_FENCE_WAIT_END, TP_PROTO(const s64* v), TP_ARGS(v));
DECLARE_EVENT_CLASS(mali_interrupt, TP_PROTO(const s64* v), TP_ARGS(v),
  TP_STRUCT__entry(__field(pid_t, kctx_tgid) __field(u32, kctx_id) __field(u64, info_val)),
  TP_fast_assign(__entry->kctx_tgid = v[0]; __entry->kctx_id = v[1]; __entry->info_val = v[2];),
  TP_printk("kctx=%d_%u info=0x%llx", __entry->kctx_tgid, __entry->kctx_id, __entry->info_val));
DEFINE_EVENT(mali_interrupt, mali_CSF_INTERRUPT_START, TP_PROTO(const s64* v), TP_ARGS(v));
DEFINE_EVENT(mali_interrupt, mali_CSF_INTERRUPT_END, TP_PROTO(const s64* v), TP_ARGS(v));

#else
#define TRACE_SYSTEM tracerd_test
TRACE_EVENT(every_field, TP_PROTO(const char* name, const s64* v), TP_ARGS(name, v),
  TP_STRUCT__entry(
    __field(s8, small) __field(u16, medium) __field(bool, truth) __field(int, number)
    __field(s64, wide) __field(u64, wide_unsigned) __field(dev_t, dev) __field(void*, function)
    __array(char, fixed, 8) __array(s16, shorts, 3) __array(u8, bytes, 4) __string(text, name)
    __dynamic_array(u32, words, 2) __bitmask(mask, 40) __rel_string(near_text, name)
    __rel_dynamic_array(u64, near_words, 2)),
  TP_fast_assign(
    __entry->small = v[0]; __entry->medium = v[0]; __entry->truth = v[0]; __entry->number = v[0];
    __entry->wide = v[1]; __entry->wide_unsigned = v[1]; __entry->dev = MKDEV(259, 3);
    __entry->function = schedule; strscpy_pad(__entry->fixed, name, 8);
    __entry->shorts[0] = v[0]; __entry->shorts[1] = 0; __entry->shorts[2] = 300;
    memcpy(__entry->bytes, "\0\1\200\377", 4); strcpy(__get_str(text), name);
    ((u32*)__get_dynamic_array(words))[0] = 7; ((u32*)__get_dynamic_array(words))[1] = v[0];
    memcpy(__get_dynamic_array(mask), &v[2], 8); strcpy(__get_rel_str(near_text), name);
    memcpy(__get_rel_dynamic_array(near_words), &v[2], 16);),
  TP_printk("%d %u %d %d %lld %llu %d:%d %ps %s %s %s %s %s %s %s %s",
    __entry->small, __entry->medium, __entry->truth, __entry->number, __entry->wide,
    __entry->wide_unsigned, MAJOR(__entry->dev), MINOR(__entry->dev), __entry->function,
    __entry->fixed, __print_array(__entry->shorts, 3, 2), __print_hex(__entry->bytes, 4),
    __get_str(text), __print_array(__get_dynamic_array(words), 2, 4), __get_bitmask(mask),
    __get_rel_str(near_text), __print_array(__get_rel_dynamic_array(near_words), 2, 8)));
#endif
// clang-format on

#undef TRACE_INCLUDE_PATH
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>

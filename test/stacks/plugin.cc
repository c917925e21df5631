// A library for `awkward` to load late.

extern "C" [[gnu::visibility("default")]] void RingFromPlugin(void (*ring)()) {
  ring();
  // Or the call would be a jump, and leave no frame.
  asm volatile("");
}

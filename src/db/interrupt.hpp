#pragma once

namespace pgwhet::db {

// Turns SIGINT, SIGTERM and SIGHUP into a request to stop, which cancels whatever a connection is waiting for.
// A second signal ends the process at once.
void catch_interrupts();

[[nodiscard]] bool interrupt_requested();
void wait_for_interrupt();

// Readable while an interrupt is requested, for waiting on it together with something else.
[[nodiscard]] int interrupt_descriptor();

// For programs that embed the library, and for tests. Safe to call from any thread.
void request_interrupt();
void clear_interrupt();

}  // namespace pgwhet::db

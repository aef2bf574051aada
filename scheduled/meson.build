weft_includes += include_directories('include')
weft_sources += files(
  'calendar.c',
  'cancel.c',
  'cron_next.c',
  'cron_parse.c',
  'delay_queue.c',
  'dormant.c',
  'eviction.c',
  'expiry.c',
  'host.c',
  'loop.c',
  'pool.c',
  'reset.c',
  'run_on.c',
  'schedule.c',
  'scheduler.c',
  'slab.c',
  'timer.c',
)
weft_event_sources += files('event.c')

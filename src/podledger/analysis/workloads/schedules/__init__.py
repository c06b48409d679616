"""When CronJobs' Jobs run, and how many of them run at once.

No answer depends on today's date. Schedules are laid over one fixed cycle of 28 years, in which every date falls on
every day of the week, in winter and in summer time. Days on which the same Jobs run are looked at once.

    days        sets of the cycle's days, and each time zone's offsets
    runs        the minutes in which one CronJob has Jobs
    lengths     how long a run lasts, from the state's Jobs, the deadline or an assumption
    timetable   the busiest moment of many CronJobs
"""

# Added to Home Assistant's English, in hassil's syntax. A request with the slot `vague` does not
# mention a timer or music, so it is for the chat model unless there is some that it can mean.

skip_words: [
  ok, okay, hey, um, uh, oh, so, just, now, right now, actually, quickly, thanks, thank you, kindly,
  will you, can we, let's, go ahead and, i want to, i want you to, i need to, i need you to,
  i would like, i would like to, i'd like you to, sorry, excuse me, for us, then, cheers,
  alright, all right, well, yeah, real quick, do me a favor and, do me a favour and, would you mind,
  do you mind, is it possible to, i was wondering if you could, if you don't mind, maybe,
  around, exactly, roughly, approximately, like,
  hi, hello, er, hmm, ah, quick, wait, hang on, hold on, gosh, oops, already, mate, nah, blimey, also,
  i was wondering, i wonder, be so kind as to, when you get a chance, if you would, if you could,
  if you can, for me please, let me, i'd love, anyway, please and thank you, starting now, ta,
]

# A clause that only explains, as in "Turn it up, I can't hear you". It holds no number or place.
aside: >-
  (?!.*(\d|\b(hour|minute|second|percent|mean|say|what|how)|\b(in|to|from) (?-i:[A-Z])))((i|it|that|this|they|you|we|the|my|no|right)\b.*|\w+'s .*)

respellings:
  '-': ' '
  '(?i)\b(time|long|timer)''s\b': '\1 is'
  '(?i)(?<=mind )(?:(add|cancel|speak|talk|repeat|turn|tell|say|start|check|lower|extend)l?|(set|put|stop)[tp])ing': '\1\2'
  '(?i)\b(?:i''m )?(?:gonna|going to) need\b': i need
  '(?i)(?<=\bfor )[\w ]{1,25}, (?:no|sorry|i mean)(?:,? (?:wait|make (?:it|that)))?,? ': ''  # a correction
  '(?<=\d) (?=[13]/[24]\b)': ' and '
  '\b1/2\b': half
  '\b1/4\b': a quarter
  '\b3/4\b': three quarters
  ' \.(?=\d)': ' 0.'

# A recogniser cannot tell these apart in a station's name.
homophones: {won: one, to: two, too: two, for: four, fore: four, ate: eight}

# A recogniser that is in doubt prefers these as the name of a new timer.
usual_names: >-
  asparagus, bacon, baking, bath, beans, beef, beer, biscuits, bread, break, broccoli, brownies,
  burger, burgers, cake, carrots, casserole, cheese, chicken, chickpea, chickpeas, chili, chips,
  cleaning, coffee, cookie, cookies, cooking, corn, curry, dinner, dishes, dishwasher, dough, dryer,
  dumplings, egg, eggs, fish, fries, garlic bread, grill, ham, homework, ironing, kettle, kitchen,
  lamb, lasagna, laundry, lentils, lunch, meat, meatballs, muffins, nap, noodles, oatmeal, onions,
  oven, pancakes, pasta, pastry, peas, pie, pizza, popcorn, pork, porridge, potato, potatoes,
  pudding, quinoa, reading, rice, roast, rolls, salmon, sauce, sausages, scones, shrimp, soup,
  spaghetti, steak, stew, stock, study, tea, toast, turkey, vegetables, veggies, washing, water,
  workout, yoga

not_names: >-
  a an the my our your this that these those all any every each another other it its i you we me he
  she they how what what's which who why when where is are was were do does did can should to of on
  in at for from with and or not no don't set start cancel stop timer timers new more long much left
  hour hours minute minutes second seconds one two three four five six seven eight nine ten
  eleven twelve fifteen twenty thirty forty fifty sixty seventy eighty ninety plus
  hundred thousand day days week weeks half quarter reset restart change update add extend pause

lists:
  number: {range: {from: 1, to: 120}}
  digits: {range: {from: 0, to: 9999, words: false}}
  decimal: {range: {from: 0, to: 20, fractions: tenths}}
  one: {values: [{in: "(a|an)", out: 1}, {in: "[a] couple [of]", out: 2}]}
  hundred: {values: [{in: "[a|one] hundred [and]", out: 100}]}
  another: {values: [{in: another, out: 1}]}
  sixtieths:
    values:
      - {in: "[a|one] half", out: 30}
      - {in: "[a|one] quarter", out: 15}
      - {in: "(three|3) quarters", out: 45}
  tenths: {range: {from: 1, to: 10, multiplier: 10}}
  extreme:
    values:
      - {in: "(max|maximum|full|highest|loudest)", out: 100}
      - {in: "(half|halfway|half way|medium)", out: 50}
      - {in: "(min|minimum|lowest|quietest)", out: 10}
  all_the_way: {values: [{in: up, out: 100}, {in: down, out: 10}]}
  way: {values: [{in: up, out: up}, {in: down, out: down}]}
  louder: {values: [{in: "(louder|higher)", out: up}, {in: "(quieter|softer|lower|more (quietly|softly))", out: down}]}
  raise: {values: [{in: "(raise|increase|boost|more)", out: up}, {in: "(lower|decrease|reduce|less)", out: down}]}
  too: {values: [{in: quiet, out: up}, {in: loud, out: down}]}
  too_far: {values: [{in: "(soft|low)", out: up}, {in: high, out: down}]}

expansion_rules:
  more: "(more|extra|additional)"
  hour: "[<more>] (hour|hours|hr|hrs)"
  minute: "[<more>] (minute|minutes|min|mins)"
  second: "[<more>] (second|seconds|sec|secs)"
  h: "({another:hours}|{number:hours}|{decimal:hours}|{one:hours})"
  m: "({hundred:minutes} [{number:minutes}]|{another:minutes}|{number:minutes}|{digits:minutes}|{decimal:minutes}|{one:minutes})"
  s: "({hundred:seconds} [{number:seconds}]|{number:seconds}|{digits:seconds}|{one:seconds})"
  hours: "(<h>( |-)<hour> [and {sixtieths:minutes}]|<h> and {sixtieths:minutes} <hour>|[a] {sixtieths:minutes}( |-)[of] [an] <hour>)"
  minutes: "(<m>( |-)<minute> [and {sixtieths:seconds}]|<m> and {sixtieths:seconds} <minute>|{sixtieths:seconds} [of] [a] <minute>)"
  seconds: "<s>( |-)<second>"
  span: "(<hours> [[and] (<minutes>|{number:minutes})] [[and] <seconds>]|<minutes> [[and] (<seconds>|{number:seconds})]|<seconds>)"
  its_span: "({number:start_hours}( |-)<hour> [[and] {number:start_minutes}( |-)<minute>]|{number:start_minutes}( |-)<minute>|{number:start_seconds}( |-)<second>|{sixtieths:start_minutes} [an] <hour>)"

  timer: "(timer|countdown [timer]|count down)"
  a: "(a|an|the|my|another|a new|a second)"
  the: "(the|my|that|this|our)"
  name: "{timer_name:name}"
  named: "((called|named|labeled|labelled|titled|for|on|with the name) [<the>]|[and] (call|name|label) it) <name>"
  dish: "[<the>] {usual_name:name}"
  set: "((set|start|create|make|begin|run|add|get|give|put|do|stick|pop|bung|throw|fire|kick off|turn on) [me|us] [up|on]|[i|we] need|i'll take|i'll (have|need)|have|(setting|starting)|(can|could|may) i (have|get)|new)"
  which: "[<the>] ([current|running|last] <timer>|<name> <timer>|<its_span> [<name>] <timer>|<timer> (for|of) <its_span>|<timer> <named>)"
  timers: "[all [of]|both [of]|each of] [<the>] (timers|countdowns)"
  cancel: "(cancel|stop|delete|remove|clear|kill|ditch|drop|lose|wipe|end|dismiss|scrap|forget [about]|never mind|get rid of|(turn|switch|shut) off)"
  left: "(left|remaining|remains|to go)"
  ask: "[tell me|do you know|let me know|check]"
  how_long: "<ask> (how (long|long's|much longer|much time's|much [more] time|many [more] (hours|minutes|seconds))|<what_is> [the] [time]|[the] time)"
  is_left: "([is|are] [there] [still] <left>|(do|have) (i|we) [still] (have|got) <left>)"
  lasting: "[on|going|running] [for|of|to|at|in|(that|to) (goes off|go off|rings|ring|ends|end|runs|run|lasts|last) (in|after|for)] [about] <span> [from [now]|long]"
  extra: "((another|an (extra|additional)) <span> [more]|<span> (more|longer)|<m> <more> <minute>|<s> <more> <second>|<h> <more> <hour>|{another:minutes} <minute>|{another:hours} <hour>)"
  ends: "(is (done|up|finished|over|ready)|goes off|rings|ends|finishes|runs out)"
  about: "(on|for|in|with|of)"

  volume: "[the|your] (volume|sound) [level]"
  turn: "(turn|put|bring|bump|crank|pump|take|knock|whack|dial|nudge|tone|kick)"
  bit: "[a (bit|little [bit]|notch|touch|lot|tad)|slightly|much|even|some] [more]"
  percent: "([ ]%| percent| per cent)"
  to_level: "[set|change|have|make|adjust|<turn>|drop|raise|lower|increase|decrease|reduce] [up|down] <volume> [up|down] [to|at|on] [level|about]"
  music: "[the|some|my|that|this] (music|radio|song|track|stream|station|playback|podcast)"
  play: "(play [me|us]|put on|turn on|start [playing]|switch (on|to)|change to|tune [in] to|listen to|[let me|i want to] hear|can (i|we) (have|hear))"
  complaint: "(i (can't|cannot|can barely|can hardly) hear you|[it's|that's|you're] too (loud|quiet))"
  that: "(that|it|this|yourself|what you said|(that|the|your) last (bit|part|thing|answer|one) [you said]|(the|your) answer)"

intents:
  HassStartTimer:
    data:
      - sentences:
          - "[<set>] [<a>] <timer> <lasting> [<named>]"
          - "[<set>] [<a>] <name> <timer> <lasting>"
          - "[for] <dish> [<set>] [<a>] (<timer> <lasting>|<span> [<timer>])"
          - "[<set>|give me] <span> [on] (for|on) <dish>"
          - "<dish> (need|needs|take|takes) <span> [time (it|that|them)]"
          - "[<set>] [<a>] <span> <timer> [on] [<named>]"
          - "[<set>] [<a>] <span> <name> <timer> [on]"
          - "[<set>] [<a>] <timer> [on|going] <named> [for|of|to] <span>"
          - "[<set>] <span> on [<a>] (<timer>|clock|<name> <timer>) [<named>]"
          - "(time|count [down|off|out] [from|for]|time (me|it|this|that) [for]|start (counting [down]|timing)|set [it for|for]|start) <span> [<named>]"
          - "time [<the>] <name> for <span>"
          - "(give me|put|start) <span> [on] (on|for) <the> <name>"
          - "[<set>] [<a>] <timer> [on] [<the>] <name> [for] <span>"
          - "(get|have) [<a>] (<timer> going for <span>|<span> [<name>] <timer> going)"
          - "(remind me about|(remind|tell) me to check [on]) [<the>] <name> in <span>"
          - "((remind|alert|tell|ping|buzz|wake|warn|notify|call|nudge|beep [at]) (me|us) [up]|let (me|us) know|give (me|us) a (shout|nudge|beep)|ring|beep|go off) (in|after) <span>"
          - "(tell me|let me know|give me a shout) when <span> ([is|are] (up|over)|(has|have) (passed|gone by))"
          - "[<set>] [<a>] (alarm (for|in) <span> [from [now]]|<span> alarm)"
          - "<set> [<a>] [<name>] <timer>"
          - "<set> [<a>] <timer> <named>"
  HassTimerStatus:
    data:
      - sentences:
          - "<how_long> [<is_left>|is|is there] <about> (<which>|<timers>)"
          - "<how_long> (does|has) <which> [still] (have|got) [<left>]"
          - "<how_long> (until|till|before) <which> [<ends>]"
          - "<ask> (how (long|long's|much longer|much time's|much [more] time)|<what_is> [the] [time]|[the] time) <is_left>"
          - "<ask> how many [more] (minutes|seconds) <is_left>"
          - "how much longer [<is_left>|is there|do (i|we) have]"
          - "[and] <which> (<how_long> [<is_left>]|status)"
          - "<ask> (how much|how far along) (is [<left>]|<left>) [<about>] (<which>|<timers>)"
          - "<ask> (how long|how much [more] time) (is <which> [got]|<which> [still] (has|has got)) [<left>]"
          - "is there (much|any) time <left> on (<which>|<timers>)"
          - "when (will|does|is) <which> [going to] (end|finish|ring|go off|run out|[be] (done|up|finished|over))"
          - "(check [on|in on]|list|show [me]|read [me] [out]|tell me [about]|update me on|where (is|are)|where's|how (is|are)|how's|how ([are] we|am i) doing (on|with)|[<what_is>] [the] status (of|on)) [all] (<which>|<timers>) [doing|going|at|looking|coming along]"
          - "(what|which|how many) (timer|timers) [(do|have) (i|we) (have|got|set)|(is|are) [there]] [still|currently] [running|set|going|active|on|left]"
          - "[do (i|we) have|have (i|we) got|(is|are) there] (a|any) [active|running] (timer|timers) [still] (running|set|going|active|on)"
          - "(do (i|we) have|have (i|we) got|(is|are) there) (a|any) [active|running] (timer|timers)"
          - "(is <which>|are <timers>) [still] (running|going|on|done|finished|up) [yet]"
          - "(what are <timers> [at]|<what_is> <which> [at|on|say|saying|looking [like]]|what does <which> say|<which> (status|check))"
          - "where (are we|am i) [at] <about> (<which>|<timers>)"
          - "(give me|can i (get|have)) an update on (<which>|<timers>)"
          - "<ask> how (long|much [more] time) (is there|do (i|we) have|have (i|we) got|there is|(i|we) have) [<left>] [<about> (<which>|<timers>)]"
          - "is <which> (almost|nearly) (done|up|finished)"
      - sentences:
          - "<how_long> <is_left> <about> [<the>] <name>"
          - "<ask> (how much longer|how long) (on|for) <the> <name>"
          - "<ask> (how much longer|how many more minutes) (on|for) [<the>] <name>"
          - "<ask> (how long|how much [more] time) (is <the> <name> got|<the> <name> [still] has) [<left>]"
          - "(is there (much|any) time <left>|how ([are] we|am i) doing|where are we [at]|<what_is> the status) (on|with|of) <the> <name>"
          - "[and] <dish> (how long|how much longer|how much time) [<is_left>|is (it|that) got [<left>]]"
          - "how long's (<which>|<the> <name>) got [<left>]"
          - "(check <dish>|<dish> status|how much longer (until|till|does) <dish> [have|need])"
          - "<how_long> (until|till|before) <the> <name> [is|are] (done|ready|finished)"
          - "<how_long> (do|does|has|have) <the> <name> [still] ((have|got) [<left>]|need <left>)"
          - "(when (will|is) <the> <name> [going to] [be] (done|ready|finished)|is <the> <name> (almost|nearly) (done|ready))"
          - "(check on <the> <name>|(how's|how is) <the> <name> (doing|going|coming along))"
        slots: {vague: 1}
  HassCancelTimer:
    data:
      - sentences:
          - "[you can] <cancel> <which>"
          - "(i'm|i am|we're) (done|finished) with <which>"
          - "(turn|switch|shut) <which> off"
          - "<which> (off|cancel|cancelled|stop)"
          - "(no need for|that's enough of) <which>"
          - "[i|we] (don't|do not|no longer) need <which> [anymore|any more]"
      - sentences: ["(cancel|delete|stop) [<the>] <name>", "[you can] <cancel> <the> <name> one", "[you can] stop timing [<the>] <name>", "cancel it"]
        slots: {vague: 1}
      - sentences:
          - "<cancel> (it|that|[<the>] (alarm|ringing|beeping))"
          - "((turn|switch|shut) (it|that|<the> alarm) off|[that's] enough|[be] quiet|[i] got it)"
        slots: {vague: 1, rung: 1}
  HassCancelAllTimers:
    data:
      - sentences:
          - "[i|we] (don't|do not) need (any [of]|either of) <timers> [anymore|any more]"
          - "[you can] <cancel> ([all|both] [of] [<the>] [running|active] (timers|countdowns)|(every|all [of] [<the>]) <timer>)"
          - "([turn|switch|shut] <timers> off|no more timers|(cancel|clear|delete) (everything|them all|both [of them]|all [of them]))"
          - "<cancel> <timers>"
  HassIncreaseTimer:
    data:
      - sentences:
          - "(add|tack|stick|throw|put|pop) [on] [another|an] <span> [more] (to|onto|on to) <which>"
          - "[add|tack|stick|throw|put|pop|give me|i need|can i (have|get)] <extra> (on|for) <which>"
          - "(add|tack) <span> (on|for) <which>"
          - "(extend|increase|lengthen|snooze|bump [up]|push [back]) <which> [up|back] [by|for] [another|an] <span> [more]"
          - "give <which> [another|an] <span> [more]"
          - "make <which> <span> longer"
          - "[on|for|to] <which> ((add [on]|plus) [another|an] <span> [more]|[needs|could use] <extra>)"
          - "(add [on] [another|an] <span> [more]|snooze [for] <span>)"
        metadata: {preferred: true}
      - sentences:
          - "(add|tack) [on] [another|an] <span> [more] (to|on|onto|for) (it|that|[<the>] <name> [one])"
          - "<dish> ((add|plus) [another|an] <span>|<extra>)"
          - "let <the> <name> (go|run|cook) [for] <extra>"
          - "[put|stick|throw|pop|give me|i need|can i (have|get)] <extra> [(on|for) (it|that|[<the>] <name>)]"
          - "((give|extend) (it|that)|extend [<the>] <name>) [by|for] [another|an] <span> [more]"
          - "(give [<the>] <name>|[<the>] <name> (needs|need|could use)) <extra>"
        slots: {vague: 1}
        metadata: {preferred: true}  # to a new timer
  HassDecreaseTimer:
    data:
      - sentences:
          - "(take [off|away]|remove|subtract|knock|cut) <span> (off [of]|from|away from) <which>"
          - "(shorten|reduce|decrease|cut) <which> by <span>"
          - "make <which> <span> shorter"
      - sentences: ["(take (off|away)|subtract|remove) <span>", "(take|knock) <span> off [<the> <name>]"]
        slots: {vague: 1}
  HassPauseTimer:
    data: [{sentences: ["(pause|hold|freeze) <which>"]}]
  HassUnpauseTimer:
    data: [{sentences: ["(resume|unpause|continue) <which>"]}]
  Detail:  # the answer to "For how long?" or "Which one?"
    data:
      - sentences:
          - "[for|make it] [about] <span>"
          - "[<the>] (<name>|<its_span>) [one|<timer>]"

  HassMediaSearchAndPlay:
    data:
      - sentences:
          - "<play> [the|some|my] {station:search_query} [station|on the radio]"
          - "(put|turn|switch) [the|some] {station:search_query} on"
          - "(<play> <music>|(put|turn|switch) <music> on)"
        metadata: {preferred: true}
      - sentences: ["(play [me|us]|put on some|tune [in] to|listen to) [the|some|my] {search_query} [station|on the radio]"]
        metadata: {unguided: true}
  StopMusic:
    data:
      - sentences: ["(stop|kill|cut) <music>", "(turn|switch|shut) (off <music>|<music> off)", "<music> off", "stop playing [<music>]"]
        metadata: {preferred: true}
      - sentences: ["(turn|switch) (it|that) off"]
        slots: {vague: 1}
  HassMediaPause:
    data:
      - sentences: ["(pause|hold) <music>"]
      - sentences: ["pause [it|that|this]"]
        slots: {vague: 1}
  HassMediaUnpause:
    data:
      - sentences: ["(resume|unpause|continue|carry on [with]|keep) [playing] <music>", "(put|turn) <music> back on"]
      - sentences: ["(resume|unpause|continue|carry on|go on) [playing] [it]", "(play [it]|keep (going|playing))"]
        slots: {vague: 1}

  HassGetCurrentTime:
    data:
      - sentences:
          - "[<ask>|do you happen to know|any idea] what time (is it|it is) [currently|at the moment|here|again|exactly]"
          - "[<what_is>|give me|(do you|have you) (have|got|know)|got|say|check|(can|could|may) i (have|get|know)|know] (the [current|exact|right] time|[a] time check) [again]"
          - "[current] time"
          - "(<ask> what the time is|what time (do you have|[have] you got|do you make it|do we have|have we got)|how late is it|(what does|what's) the clock say|you (got|have) the time|what hour is it)"
  HassGetCurrentDate:
    data:
      - sentences:
          - "[<what_is>|give me|remind me of|do you (know|have)|say|(can|could|may) i (have|get|know)] [the] [current|today's|todays] date [today] [again]"
          - "[<ask>|remind me|any idea] (what|which) (day [of the (week|month)]|date|month|year) (is it [today]|it is [today]|is today|is this|today is|are we [on|in] [today]|do we have [today]) [again]"
          - "(<what_is> (today|the day [of the week] [today])|[<ask>|remind me] what (the|today's) date is [today])"
  HassSetVolume:
    data:
      - sentences:
          - "<to_level> {volume:volume_level}[<percent>]"
          - "(<turn> it [up|down]|(set|drop|lower|raise) it) (to|at) {volume:volume_level}<percent>"
          - "<turn> it (up|down) to {volume:volume_level}"
          - "{volume:volume_level}<percent> volume"
          - "(<to_level> [the] {extreme:volume_level}|[set] {extreme:volume_level} volume)"
          - "[<turn>] (it|<volume>) (all the way {all_the_way:volume_level}|{all_the_way:volume_level} all the way)"
      - sentences: ["<to_level> {tenths:volume_level} [out of (ten|10)]"]  # as on other speakers
        metadata: {preferred: true}
  HassSetVolumeRelative:
    data:
      - sentences:
          - "[(speak|talk|be|go|get)|i need it|make (it|that|yourself|<volume>)|<volume>] <bit> {louder:volume_step} <bit>"
          - "[<turn>] <volume> {way:volume_step} <bit>"
          - "[<complaint>] <turn> ((it|that|yourself) {way:volume_step}|{way:volume_step} <volume>) <bit>"
          - "[i need] <bit> {raise:volume_step} (<volume>|your voice) <bit>"
          - "[it's|it is|that's|that is|you're|you are|<volume> is] [way|far] <bit> too {too:volume_step}"
          - "<volume> is [way|far] <bit> too {too_far:volume_step}"
      - sentences: ["speak up <bit>", "i (can't|cannot|can barely|can hardly) hear you [very well]"]
        slots: {volume_step: up}
      - sentences: ["(not [so] loud|keep (it|your voice) down <bit>|(quiet|quieten) down <bit>)"]
        slots: {volume_step: down}
  Volume:
    data: [{sentences: ["<what_is> (<volume>|the current volume) [at|set to]", "what volume (is it|are you) [at|on]"]}]
  Repeat:
    data:
      - sentences:
          - "(say|tell me|read|go over|go through) [<that>] (again|one more time|once more)"
          - "repeat [<that>] [again|one more time|once more]"
          - "(what (did you say|was that [you said]|was that last (bit|part)) [again]|run that (by|past) me again|i missed that|come again|you what|what's that|say what|what'd you say|[i beg your] pardon [me]|one more time)"
          - "i (didn't|did not|couldn't) [quite] (catch|hear|get) (that|you|it)"
      - sentences: ["(what|huh)"]
        metadata: {unguided: true}  # too many sounds are near them
  HassNevermind:
    data:
      - sentences:
          - "[no] (never mind|nevermind) [that|it]"
          - "[no] (forget (it|that|about (it|that)|i asked|i said anything)|[it's|it was] nothing|not important|no matter|ignore me|skip it|false alarm|[it] doesn't matter|ignore that|scratch that|cancel that|leave it|that's all|don't (worry [about it]|bother)|i (wasn't|was not) talking to you|i changed my mind|i didn't mean (to [wake you]|that)|(no|never) (worries|need)|it's (fine|not important)|disregard [that]|my mistake|(i'm|we're) (good|fine)|nothing never mind)"

macros: >-
  {% macro span(seconds, plural="s") %}
  {% for count, unit in [(seconds // 3600, "hour"), (seconds // 60 % 60, "minute"), (seconds % 60, "second")] if count %}
  {{ "and" if plural and loop.last and not loop.first }} {{ count }} {{ unit ~ (plural if count != 1) }}
  {% else %} 0 seconds {% endfor %}
  {% endmacro %}
  {% macro called(timer) %}{{ timer.name or span(timer.seconds, "") | trim }} timer{% endmacro %}

responses:
  errors:
    no_intent: "Sorry, I can't help with that."
    timer_not_found: "I couldn't find that timer."
    timer_limit: "Sorry, that's more than my timers can do."
    how_long: "For how long?"
    no_music: "Nothing is playing."
    not_played: "I can't play {{ slots.station }}: {{ slots.reason }}."
    multiple_timers_matched: >-
      {% for timer in slots.timers %}{{ "Which one:" if loop.first else ", or" }}
      the {{ span(timer.seconds, "") if timer.name and slots.timers | selectattr("name", "eq", timer.name) | list | length > 1 }}
      {{ called(timer) }}{% endfor %}?
  intents:
    HassStartTimer:
      default: "{{ (slots.timer.name ~ ' timer') | trim | capitalize }} set for {{ span(slots.span) | trim }}."
    HassTimerStatus:
      default: >-
        {% for timer in slots.timers %}
        The {{ called(timer) }} {{ "has" if timer.is_active else "is paused, with" }} {{ span(timer.total_seconds_left) }} left.
        {% else %} There are no timers. {% endfor %}
    HassCancelTimer: {default: "Cancelled the {{ called(slots.timer) }}."}
    HassIncreaseTimer: {default: "Added {{ span(slots.span) | trim }}. That leaves {{ span(slots.timer.total_seconds_left) | trim }}."}
    HassDecreaseTimer: {default: "Took off {{ span(slots.span) | trim }}. That leaves {{ span(slots.timer.total_seconds_left) | trim }}."}
    HassPauseTimer: {default: "Paused the {{ called(slots.timer) }}."}
    HassUnpauseTimer: {default: "Resumed the {{ called(slots.timer) }}."}
    HassMediaSearchAndPlay: {default: "Playing {{ slots.station }}."}
    TimerEnded:
      default: "Your {{ called(slots.timer) }} is done."
      late: >-
        Your {{ called(slots.timer) }} ended
        {{ span(slots.late if slots.late < 60 else slots.late // 60 * 60) }} ago, while I was off.
    HassGetCurrentTime:
      default: "It's {{ slots.time.strftime('%-I:%M' if slots.time.minute else '%-I') }} {{ 'AM' if slots.time.hour < 12 else 'PM' }}."
    HassGetCurrentDate:
      default: >-
        {% set day = slots.date.day %}
        It's {{ slots.date.strftime("%A, %B") }}
        {{ day }}{{ {1: "st", 2: "nd", 3: "rd"}.get(day % 10 if day > 20 else day, "th") }}, {{ slots.date.year }}.
    HassSetVolume: {default: "Volume {{ slots.volume }} percent."}
    HassSetVolumeRelative: {default: "Volume {{ slots.volume }} percent."}
    Volume: {default: "The volume is {{ slots.volume }} percent."}
    Repeat: {default: "I haven't said anything lately."}

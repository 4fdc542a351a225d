# What the simulated agents, bot and customers say on any topic.
# {a|b} is a choice, and <slot> a detail of the session (one at most in a line).
# Lines under cold, plain and warm follow the speaker's mood, and share many words on purpose.
agent:
  lead_in: ["", "", "", "", "", "Okay. ", "Alright. ", "Thank you. ", "I see. ", "Understood. ", "Right. ", "Got it. ", "Thanks for that. ", "Noted. "]
  greet:
    - "{Hi|Hello|Hi there}, {thanks|thank you} for {contacting|chatting with|reaching} {support|customer care}. {How can I help|What can I do for} you today?"
    - "{Hello|Welcome|Hi}, you are through to {the support team|customer care}. {What seems to be the trouble|Tell me what is going on|How may I help}?"
  hold:
    - "{Would you mind waiting|Could you hold|Can you bear with me} {a moment|a minute or two|for a few minutes} while I {look into this|check the records|ask a colleague}?"
    - "{Let me|I will} {pull up|open|go through} the {notes|history|details} for order <order>, {it will not take long|one moment please}."
    - "{Give me|I need} {a minute|a little time|a few moments} to {check|confirm} this with {the back office|our specialists|my supervisor}."
  offer_more:
    - "Is there {anything else|something else|anything more} {I can help you with|you need from me|I can do for you} {today|while you are here}?"
    - "{Before you go|Before we finish}, do you have any {other|more|further} questions about the <product>?"
  goodbye:
    - "{Thank you|Thanks} for {contacting us|chatting with us|your time} today. {Have a good day|Take care|Enjoy the rest of your day}."
    - "Your {case|reference} number is <case>. {Goodbye|Have a nice day|Thanks for getting in touch}."
  nudge:
    - "{Are you still there|Are we still connected|Are you still with me}? I have not heard from you {for a while|in a few minutes}."
    - "As there {is|has been} no reply I will {close|end} this chat {for now|shortly}. You can {come back|write to us} at any time."
  aside:
    cold:
      - "{Unfortunately|I am afraid} there is {not much|only so much|nothing more} I can {do|see|change} from {my side|here|this chat}."
      - "{As I said|As mentioned|As explained} {earlier|before|above}, {that is the standard process|these steps are required|this is our policy}."
      - "{Sorry|Apologies}, {could you repeat|I may have missed|can you tell me again} {what the problem is|which model you have|the details}."
      - "{Our system|The tool|My screen} is {slow|not loading|running behind} {today|at the moment}, {sorry about that|please wait}."
    plain:
      - "I {have made|will add|am leaving} a note of {this|that|everything} on {your account|the case|your file}."
      - "{Take your time|There is no rush}, and {let me know|tell me} {when you are ready|what you see|how it goes}."
      - "There is {also|always} a {guide|help page|short video} for the <product> {on our website|in the help centre}."
      - "{I am sorry|Sorry|I apologise} for the {trouble|inconvenience|wait}, {I understand|I know} {this matters to you|it is a nuisance}."
      - "{That helps|This helps|It helps} me {narrow it down|rule a few things out|find the right record}."
      - "I {can see|have found|am looking at} the <product> {on your account|in our records} {now|here}."
      - "{Please keep|Do keep} this {window|chat|page} open {so that we stay connected|while we work on it}."
      - "We {have had|have seen|get} {a few|some|several} {questions|reports} like this {recently|this week|now and then}."
    warm:
      - "{I will|I am going to} stay with you until {this is sorted|we have it working|it is done}."
      - "{Good news|The good news is}, {I think|it looks like} {I have found the cause|we can fix this today|this is a quick one}."
      - "{You are doing|You have done} {everything right|great|the hard part}, {we are nearly there|just one more thing}."
      - "I {have gone ahead and|have already} {flagged this as a priority|updated your account|taken care of the form} for you."
  passed_on:
    - "I {have passed|will pass|am sending} this to {our specialists|another department|the second line}, who will {reply|write to you} within {24 hours|48 hours|three working days}."
    - "I have {opened|raised} ticket <case> for you, and {someone will be in touch|you will get an update} {soon|by e-mail|this week}."
  refused:
    - "{Unfortunately|I am sorry but|I am afraid} {this is not covered|we cannot make an exception|that is not possible} under {our policy|the terms|the warranty}."
    - "You {will need|would have} to {call the service line|visit a service centre|contact the seller}, as {I cannot do that|this is not handled} {over chat|from here}."
  take_over:
    - "{Hi|Hello}, I am taking over from {the assistant|our bot}. {Could you tell me|Please tell me} what {the problem is|has happened}?"
    - "{Thanks for waiting|Sorry for the wait}, you are with {the support team|customer care} now. What {do you need help with|is this about}?"

# The bot asks, explains and closes in the agents' words, apart from these.
bot:
  lead_in: ["", "", "", "Got it! ", "Thanks! "]
  greet:
    - "Hi, I am the virtual assistant. {Tell me|Describe} in a few words what you need help with."
  misunderstand:
    - "Sorry, I did not {understand|catch} that. Could you {rephrase it|put it another way}?"
    - "I am not sure what you mean. Please describe your {question|issue} in one sentence."
  deflect:
    - "Here is {an article|a help page} about the <product>. Did that answer your question?"
    - "Please choose one: orders, payments, returns, devices or your account."
  hand_over:
    - "{Let me|I will} {connect you to|find} a member of our team. Please stay in this chat."
  aside:
    - "You can type MENU at any time to start again."
    - "Many answers are also in our help centre."
    - "I am still learning, so short messages work best."

customer:
  lead_in: ["", "", "", "", "", "", "", "", "", "", "ok ", "ok, ", "okay ", "well ", "so ", "hmm ", "right, ", "um ", "oh ", "alright ", "yeah ", "ah ", "k ", "look, ", "actually "]
  ending: ["", "", "", "", ".", ".", ".", "..", "...", "!"]
  joint: [". ", ". ", ", ", " ", "... ", " - "]
  emoji:
    cold: [" 😠", " 🙄", " 😞", " 👎", " :(", " 🙂"]
    plain: [" 🙂", " 👍", " 🤔", " 😅", " :/"]
    warm: [" 😊", " 👍", " 🙏", " 🎉", " :)", " 😅"]
  result:
    cold:
      - "{I|we} {already|just} {tried|did} that {twice|yesterday|this morning|last time|three times}"
      - "{still|it is still|its still} {not working|the same|no good|stuck}"
      - "{that|it|this} {did not|didn't|didnt|does not} {help|work|change anything|do a thing}"
      - "{now it is|it got|that made it} {even worse|worse|slower}"
    plain:
      - "{doing|trying|on} {it|that|this} now, {one sec|hang on|give me a minute|bear with me}"
      - "{done|did that|I did it|finished}, {what next|now what|what should I see}"
      - "{it|the page|the screen} {says|shows|came up with} <code>"
      - "{not sure|hard to say|can't tell} {if|whether} {that|it} {worked|helped|changed anything}"
      - "{where|how} do I {find|get to|open} {that|it|that bit} on the <product>"
    warm:
      - "{that|it|this} {seems to have|has|might have} {worked|helped|done it}"
      - "{looks|seems|it is} {better|good|much better|fine} {now|already|so far}"
      - "{found it|got it|I see it}, {that was easy|not bad at all|nice and clear}"
  waiting:
    cold:
      - "{how long|how much longer} {will this take|is this going to take|do I have to wait}"
      - "I have been {waiting|here|on this chat} for {ages|so long|too long|half an hour} {already|now}"
      - "{fine|ok|if I must} but {please hurry|be quick|I do not have all day}"
    plain:
      - "{sure|yes|fine|yep}, {I will wait|I can wait|go ahead|I am here|I'll hold}"
      - "{that is|that's|thats} {ok|fine|alright}, I have {a few|five|ten|a couple of} minutes"
    warm:
      - "{no problem|of course|no worries|not at all}, {take your time|thanks for checking|no rush}"
      - "{thanks|thank you} for {looking into|checking|chasing} {it|this|that} {for me|so quickly}"
  wants_person:
    cold:
      - "{I want|get me|give me|just let me talk to} {a human|a real person|an actual agent}"
      - "{no|nope}, {that is|that's} {not what I asked|nothing to do with it|the same thing again}"
    plain:
      - "{can I|could I|is there a way to} {chat with|reach|talk to} {a person|someone|an agent}"
      - "{not really|not quite|no}, {none of those fit|I read that already|mine is different}"
    warm:
      - "{thanks|ok thanks|cheers}, {I will have a look|that is the one|that helps a bit}"
  reaction:
    cold:
      - "{that is|this is|that's|thats} {not acceptable|ridiculous|not good enough|not what I asked|no help at all}"
      - "{can I|I want to|let me|I need to} {speak|talk} to {a manager|a supervisor|someone else}"
      - "{I was told|you people said|the last agent said} {something different|the opposite|it was fixed} {last week|yesterday|before}"
      - "{great|perfect|wonderful}, so {I am stuck with it|nothing happens|I just wait again}"
    plain:
      - "{I see|I understand|understood|I guess}, {so what happens next|is that the only way|how long does that take}"
      - "{will I|do I|should I} get {an email|a message|something in writing} {about that|to confirm|for this}"
      - "{I did not|I didn't|didnt} {know|realise|see} that {about|applied to} the <product>"
      - "{I suppose|I guess|maybe} that {will have to do|makes sense|could work}"
    warm:
      - "{that is|this is|that's|thats} {great|perfect|really helpful|good to know|a relief}"
      - "{thanks|thank you|thx} for {explaining|sorting|clearing up} {that|it|all this}"
      - "{that|it} {makes sense|works for me|sounds good}, {much appreciated|I appreciate it|no complaints}"
  nothing_more:
    cold:
      - "{no|nope}, {you have not|you haven't|nobody has} {helped|fixed anything|answered my question}"
      - "{forget it|never mind|whatever}, I will {cancel|go elsewhere|sort it out myself|try the shop}"
    plain:
      - "{no|nope|not now}, {that is all|that's it|nothing else|I think that is everything} {for today|for now|thanks}"
      - "{I will|I'll} {come back|write again|let you know} if {it happens again|I hear nothing|I need to}"
    warm:
      - "{no|nope}, {you have been|you were} {very helpful|great|so patient|a big help} {today|with this|thank you}"
      - "{all good|all sorted|that is everything} {now|here}, {thanks so much|thanks a lot|many thanks}"
  goodbye:
    cold:
      - "{what a|this was a|total} waste of {time|my time|an hour}"
      - "{thanks for nothing|very disappointed|not happy}, {bye|goodbye|never again}"
    plain:
      - "{thanks|thank you|cheers|thx}, {bye|goodbye|bye for now|you too}"
      - "{we will see|let's hope so|fingers crossed}, {bye|thanks|goodbye}"
    warm:
      - "{thanks again|thank you so much|many thanks}, have a {great|lovely|good|nice} {day|evening|week}"
      - "{great|excellent|really good} {service|help|support}, {thank you|bye|take care}"
  aside:
    cold:
      - "this is the {second|third|fourth} time I {have contacted you|am asking|have had to explain}"
      - "{I am|I'm|im} {really|so|getting|pretty} {frustrated|fed up|annoyed|tired of this}"
      - "I paid <amount> {for this|for nothing|and expect better}"
      - "{are you|is anyone} {even reading this|still there|listening}"
    plain:
      - "{it is|it's|its|this is} {the|a|my} <product>"
      - "I {use|need|rely on} it for {work|school|travel|my shop|calls} {a lot|daily|most days}"
      - "{I also have|I mostly use|I just installed} <app> {by the way|btw|if that matters}"
      - "{sorry|excuse me}, {slow typing|on a train|at work|bad signal} {here|today|right now}"
      - "{someone|a friend|a forum} {mentioned|suggested|said to try} <app>"
      - "{I have|I've had|had} it {since|from} {January|March|May|July|September|November|last year}"
      - "{it cost|it was|I think it was} <amount> {in total|or so|back then}"
    warm:
      - "{I really|I do|we} {like|love|enjoy} the <product> {otherwise|apart from this|so far}"
      - "{I appreciate|thanks for|grateful for} {your help|the quick reply|your patience}"
      - "{no rush|not urgent|not a big deal}, {just curious|just checking|only wondering}"

# The agent's question, then the customer's answer.
identify:
  - ["{Could|Can|May} I have the e-mail address {on the account|you registered with}, please?", "{it is|it's|my email is|try|should be} <email>"]
  - ["{What is|Could you give me|Do you have} the order number? It is {on the receipt|in the confirmation e-mail}.", "{it is|order|the number is|I have|here:} <order>"]
  - ["In case we {get cut off|are disconnected}, what is {the best|a good} number to reach you on?", "{it is|call|you can use|my number is} <phone>"]
  - ["{Have you|Did you} already {got|get} a {case|reference} number from us for this?", "{yes it is|I think it is|I wrote down|maybe} <case>"]

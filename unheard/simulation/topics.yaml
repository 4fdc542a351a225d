# What the simulated chats are about, written as in lines.yaml.
# `share` is the topic's part of all chats, and `trouble` how much worse than usual they go.
# The customer brings a `problem`. The agent has questions to `ask` (each with its answer),
# a `step` to try, something to `explain` and, with luck, a `fix`.
# In the topic's `incident`, customers bring its `problem` instead, and pass on a `rumour`.
delivery:
  share: 0.22
  trouble: 0.15
  problem:
    - "my order <order> {has not arrived|is late|never showed up|is stuck in transit}"
    - "the tracking for my <product> {has not moved|says delivered but it is not here|stopped updating}"
    - "{I need to|can I|how do I} change the delivery {address|date} for order <order>"
  ask:
    - ["{When|On which day} was the parcel {due|meant to arrive}, according to the {confirmation|tracking page}?", "{it said|it was due|supposed to be} {Monday|Tuesday|Wednesday|Thursday|Friday} {morning|afternoon|at the latest}"]
    - ["Did the {courier|driver} leave a {card|note|message} or a photo of where the parcel went?", "{no|nothing|not that I saw}, I {checked|looked in} the {porch|mailbox|lobby|garage}"]
    - ["{Is|Was} this going to {your home|the billing address} or to a {pickup point|workplace}?", "{to my|it goes to my|my} {home|office|flat|house}, {same as always|like last time|first time there}"]
    - ["Which {item|product} {was|should be} in {this parcel|the shipment}?", "{a|the|one} <product> {and a case|and a charger|on its own}"]
  step:
    - "{Please|Could you} open the tracking link {in your e-mail|under My Orders} and {refresh the page|read me the last line}."
    - "{Try|Please try} entering <order> on the {courier's|carrier's} own {site|page}, which updates sooner."
    - "{Please|Could you} {confirm|save} the address again under {Delivery Details|your profile}."
  explain:
    - "{Parcels|Orders} can take up to {three|five|seven} working days {at busy times|once they leave the warehouse}."
    - "We can {open a search|start a claim} with the courier {two|three} days after the {promised|expected} date."
  fix:
    - "I have {sent|booked} a replacement <product> by express delivery, {free of charge|at no cost}."
    - "The courier has {found|located} the parcel and will {bring|deliver} it {tomorrow|this evening}."
  incident:
    about: parcels are held at a sorting depot
    problem:
      - "tracking {says|shows|has said} my parcel is {held|on hold|stuck|sitting} at the {sorting depot|depot|sorting centre}"
      - "order <order> {has been|is still} at {the|your|some} {depot|sorting depot|hub} {for days|since last week|and is not moving}"
      - "{why is|how come} my <product> {held|not leaving|delayed} {at the depot|in the warehouse|at sorting}"
    rumour:
      - "{I heard|I read|the courier says} {the depot|the whole hub|the sorting centre} is {closed|shut|backed up}"
      - "my {neighbour|sister|colleague} has a parcel {held|stuck} {there|at that depot} too"
billing:
  share: 0.18
  trouble: 0.3
  problem:
    - "I was {charged|billed} <amount> {twice|by mistake|after I cancelled|and do not know why}"
    - "{my|the} {discount|voucher|promo code} was not {applied|taken off} on order <order>"
    - "{I need|can you send|where is} {an invoice|the receipt} for my <product>"
  ask:
    - ["{What|Which} amount do you see on your {statement|bank account}?", "{it shows|I see|it says} <amount> {from you|this month|pending}"]
    - ["Did you pay by {card|bank transfer} or with {store credit|a gift card}?", "{by|with my|I used a} {credit|debit} card {as usual|I think|this time}"]
    - ["Do you have {a subscription|a care plan|any add-ons} {with us|on this account}?", "{only|just|I had a trial of} <app> {I think|as far as I know|last year}"]
    - ["{When|On which day} did the {charge|payment} {appear|go through}?", "{about|maybe|around} {two|three|five|ten} days {ago|back}"]
  step:
    - "{Please|Could you} open {Payments|Billing} in your account and {look at|select} the {latest|top} entry."
    - "{Try|Please try} {removing|deleting} the saved card and adding it {again|once more}."
    - "{Please|Could you} switch off automatic renewal for <app> under {Subscriptions|Plans}."
  explain:
    - "A pending {charge|payment} {usually|normally} {drops off|disappears} within {three|five|ten} working days."
    - "{Plans|Subscriptions} renew {automatically|each month} unless they are cancelled {a day|two days} before."
  fix:
    - "I have {refunded|returned} <amount> to your card, and you will see it {in a few days|this week}."
    - "The {invoice|bill} is {corrected|put right} now and a copy is {on its way|in your inbox}."
  incident:
    about: a service fee is charged by mistake
    problem:
      - "there is {a|an extra|a new} {service fee|service charge|fee} of <amount> on my {bill|statement|invoice}"
      - "{what is|why am I paying|who added} this {service fee|extra fee|surcharge} on order <order>"
      - "my bill {went up|jumped|is higher} because of {a|some} {service fee|fee I never agreed to|new charge}"
    rumour:
      - "{nobody|no one} {told me about|announced|mentioned} {a service fee|this fee|any new charge}"
      - "my {neighbour|sister|colleague} got the same {fee|service charge} too"
returns:
  share: 0.15
  trouble: 0.1
  problem:
    - "I {want|would like|need} to {return|exchange|send back} my <product>"
    - "the <product> {arrived|came} {with a cracked screen|scratched|in the wrong colour|without a charger}"
    - "I {sent back|returned} order <order> and {have no refund yet|heard nothing}"
  ask:
    - ["Do you still have the {original box|packaging} and {the accessories|everything that came in it}?", "{yes|I do|I think so}, {apart from|except|but not} the {cable|leaflet|sleeve|wrapping}"]
    - ["{How long ago|When} did you {receive|get} {it|the item}?", "{about|roughly|just over} {two|three|four} weeks {ago|back}"]
    - ["Did you buy it {from our website|directly from us} or {in a shop|from another seller}?", "{from you|on your site|online}, order <order>"]
    - ["Is there any {visible|physical} damage {on the outside|to the casing}?", "{just|only|there is} a {small|tiny|long} {scratch|mark|dent} on the {back|side|corner}"]
  step:
    - "{Please|Could you} go to {My Orders|Order History}, pick the <product> and {choose|press} Start a Return."
    - "{Please|Could you} upload {a photo|two photos} of the {item|box} on the returns page."
    - "{Try|Please try} {downloading|opening} the return label {again|in another browser}."
  explain:
    - "{Returns|Exchanges} are {accepted|free} within {14|30} days of delivery {if the item is complete|with proof of purchase}."
    - "The {refund|exchange} starts once {the warehouse|our team} has {inspected|checked} the item."
  fix:
    - "Your return is {approved|accepted} and a prepaid label is {on its way|in your inbox}."
    - "I have {released|issued} your refund of <amount> {just now|today}."
  incident:
    about: return labels do not scan
    problem:
      - "the {barcode|QR code} on my return label {will not scan|does not scan|is invalid}"
      - "the {post office|drop-off shop} {refused|would not take} my <product> as the {label|barcode} {is invalid|would not scan}"
      - "{your|the} {label|return label} for order <order> {cannot be scanned|was rejected at the counter}"
    rumour:
      - "the {clerk|shop} says {all|lots of} your {labels|barcodes} {fail|are being rejected}"
      - "I printed the {label|barcode} {twice|again} and it {will not scan|is no different}"
battery:
  share: 0.15
  trouble: 0.0
  problem:
    - "my <product> {will not charge|drains in a few hours|gets very hot|keeps switching off}"
    - "the battery {dies|drops|runs down} {fast|overnight|by lunchtime} since I installed <app>"
  ask:
    - ["Are you using the {charger|cable} that came {in the box|with the device}?", "{yes|mostly|usually} the {original|white|same} one, {sometimes|also} {a car charger|a power bank|a pad}"]
    - ["Which app is {at the top of|first in} the battery {usage|use} list?", "{it is|looks like|it says} <app> {by far|at the top|mostly}"]
    - ["Has the device been {dropped|wet|left in the sun} {recently|at any point}?", "{no|never|not really}, it {lives|stays|is always} in a {case|sleeve|bag}"]
    - ["{How long|How many hours} does a full charge last {at the moment|now}?", "{about|maybe|barely} {two|three|four|six} hours {at best|on a good day|or so}"]
  step:
    - "{Please|Could you} hold the power {key|button} for {ten|twenty} seconds until the <product> restarts."
    - "{Try|Please try} {another|a different} {socket|cable} and {watch for|look for} the charging light."
    - "{Please|Could you} open Settings, then Battery, and {restrict|close} <app>."
  explain:
    - "The battery {can|may} drain faster for {a day or two|a few days} after {an update|a reset}."
    - "{Batteries|Chargers} are covered for {six|twelve} months, {apart from|but not for} {liquid|accidental} damage."
  fix:
    - "I have {booked|arranged} a free battery replacement for your <product>."
    - "The {readings|diagnostics} look {normal|healthy} again, so {that setting|that app} was the cause."
  incident:
    about: a firmware update stops charging
    problem:
      - "since the {firmware update|new firmware|last update} my <product> {stops charging|is stuck} at {half|50 percent}"
      - "the {new firmware|firmware update|update} {broke|ruined|has stopped} charging on my <product>"
      - "it {updated|installed an update} {overnight|by itself} and now {says charging paused|will not charge past half}"
    rumour:
      - "{can I|how do I} {roll back|undo|remove} {the firmware|this update}"
      - "{the forum is|reviews are} full of people with this {firmware|update}"
connection:
  share: 0.14
  trouble: -0.1
  problem:
    - "my <product> {keeps dropping|cannot find|will not join} {the wifi|my network|bluetooth}"
    - "I get error <code> {whenever|every time|when} I {go online|try to pair|start a call}"
  ask:
    - ["Do {other devices|your other gadgets} connect to the same network {without trouble|normally}?", "{yes|yep|they do}, my {laptop|tablet|tv|console} {is fine|connects|has no issue}"]
    - ["Is there an error {code|message} on the {screen|display}?", "{it says|it shows|just|something like} <code>"]
    - ["Did this {start|begin} after {an update|a new app|a change of router}?", "{maybe|I think|possibly} after {installing|updating|opening} <app>"]
    - ["How far {are you|is the device} from the router {when it happens|right now}?", "{in the|just the|I am in the} {same|next|upstairs} room {mostly|usually|now}"]
  step:
    - "{Please|Could you} {forget|remove} the network in Settings and then {join|add} it again."
    - "{Try|Please try} {switching|turning} flight mode on for {ten|thirty} seconds and off again."
    - "{Please|Could you} reset the network settings on the <product>, which keeps your {photos|files}."
  explain:
    - "Error <code> {means|tells us} that the router {turned down|timed out on} the connection."
    - "{Older|Some} routers {use|offer} a band that this model {does not support|handles poorly}."
  fix:
    - "I have {refreshed|reset} the connection from our side and {it is stable|the signal is back} now."
    - "The {patch|update} I {sent|pushed} to your <product> has {cleared|removed} the error."
  incident:
    about: the cloud service is down
    problem:
      - "my <product> {says|keeps saying|shows} {server unavailable|cloud offline|it cannot reach the server}"
      - "{is|are} your {cloud|servers|cloud service} down, {nothing syncs|I get <code>|it will not connect}"
      - "{cloud sync|syncing} {fails|times out|has stopped} with {server unavailable|a server error}"
    rumour:
      - "{the status page|your site} says nothing about {an outage|the servers}"
      - "my {neighbour|sister|colleague} cannot reach the {cloud|server} either"
account:
  share: 0.16
  trouble: -0.4
  problem:
    - "I {cannot|can't|am unable to} {log in|sign in|get in} to {my account on|my profile in} <app>"
    - "{the|my} {reset link|verification code} {never arrives|has expired|is rejected} on my <product>"
  ask:
    - ["When did you last {sign in|log in} {successfully|without trouble}?", "{about|maybe|probably} {two|three|six} {days|weeks|months} ago"]
    - ["Have you {looked in|checked} your {spam|junk} folder for our {message|e-mail}?", "{yes|I did|just looked}, {nothing there|only adverts|only an old one} {so far|today}"]
    - ["Which device are you {signing in|trying} {from|on}?", "{on my|from the|my new|my old} <product>"]
    - ["What does the {page|screen} say {when it fails|after you press Continue}?", "{it says|just|I get|error} <code>"]
  step:
    - "{Please|Could you} {choose|press} Forgot Password and use the {newest|latest} link you receive."
    - "{Try|Please try} {a private window|another browser} or clearing the {cache|cookies} first."
    - "{Please|Could you} {update|reinstall} <app> and sign in {again|once more}."
  explain:
    - "For {security|your safety}, the account locks for {an hour|a day} after {three|five} wrong attempts."
    - "Each {code|link} is valid for {ten|fifteen} minutes and {replaces|cancels} the one before."
  fix:
    - "I have {unlocked|restored} your account and you can sign in {now|straight away}."
    - "Your {details|settings} are {updated|corrected} and a fresh link is {on its way|in your inbox}."
  incident:
    about: two-step codes do not arrive by text
    problem:
      - "the {two-step|two factor|2fa} {text|code|sms} {never comes|is not arriving|does not reach my phone}"
      - "<app> {now wants|suddenly asks for} a {code by text|two-step code} and {none arrives|I get nothing}"
      - "I am locked out {since|because} you {switched on|added} {two-step login|two factor|text codes}"
    rumour:
      - "I never {asked for|turned on} {two-step|2fa|text codes}"
      - "I pressed resend {five|ten|so many} times and no {text|sms} came"

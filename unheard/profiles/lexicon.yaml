# Words that say nothing of a chat's subject, in lower case. They count only as written here.
# A word that is a subject in one of these languages stays out, whatever it means in another.
# In other languages, where a word stands and what it goes with must do.

greetings:
  en: hi hii hello helo hey heya hiya howdy greetings dear morning afternoon evening sir madam
  de: hallo guten morgen abend moin servus grüß grüße geehrte geehrter
  es: hola buenas buenos buen días dias tardes noches saludos
  fr: bonjour bonsoir salut coucou madame monsieur
  it: ciao salve buongiorno buonasera
  nl: hoi goedemorgen goedemiddag goedenavond goedendag
  pt: olá ola oi bom boa tarde noite
  other: hej hei cześć witam dzień dobry merhaba selam привет здравствуйте добрый день مرحبا नमस्ते
    안녕하세요 你好 您好 在吗 请问 こんにちは こんばんは すみません สวัสดี

# A last message with one of these expects no reply.
farewells:
  en: bye byebye goodbye goodnight thanks thank thankyou thx thanx tks ty tysm cheers appreciate
    appreciated
  de: danke dankeschön dank tschüss tschüs tschau wiedersehen
  es: gracias adiós adios chao chau
  fr: merci revoir
  it: grazie arrivederci
  nl: bedankt dankjewel dankuwel doei
  pt: obrigado obrigada valeu tchau
  other: tack takk tak kiitos dziękuję dzięki teşekkürler teşekkür спасибо свидания شكرا धन्यवाद
    감사합니다 谢谢 謝謝 感谢 再见 拜拜 ありがとう ขอบคุณ

# Nor does one that is made of these alone.
assent:
  en: ok okay okey k kk alright right fine sure yes yeah yep yup great good perfect cool nice
    awesome excellent wonderful brilliant lovely super understood noted gotcha oh ah hmm um well lol
  de: ja gut klar alles prima perfekt verstanden
  es: sí vale bueno bien perfecto genial listo entendido claro
  fr: oui d'accord parfait
  it: sì bene perfetto
  nl: goed oké
  pt: sim certo beleza perfeito ótimo
  other: да хорошо ладно понятно tamam evet 好的 好吧 嗯 哦 知道了 明白 はい 了解

moods:
  en: absolutely acceptable amazing angry annoyed annoying appalling awful bad best better complete
    completely crap damn disappointed disappointing disappointment disgrace disgraceful disgusted
    disgusting dreadful dumb fantastic fed frustrated frustrating frustration fuck fucking furious
    glad grateful happy hate hell helpful honestly hopeless horrible hurry idiot incompetent joke
    kidding kind kindly love mad nonsense outrageous pathetic please pleased pls plz pointless poor
    ridiculous rubbish rude sad seriously shit sick sorry stupid sucks terrible tired totally ugh
    unacceptable unbelievable unhappy unhelpful upset urgent urgently asap useless waste wasted
    wasting worse worst worried wow wtf
  de: ärgerlich bitte enttäuscht frechheit frustrierend furchtbar genervt inakzeptabel lächerlich
    leider nutzlos sauer schlecht schrecklich unglaublich unmöglich unverschämt wütend
  es: decepcionado enfadado enojado fatal favor frustrado frustrante harta harto inaceptable inútil
    molesto pésimo ridículo vergüenza
  fr: déçu déçue énervé frustrant honteux inacceptable inadmissible inutile marre nul plaît ridicule
    svp
  it: assurdo deluso favore inaccettabile pessimo ridicolo vergogna
  nl: alstublieft belachelijk boos graag slecht teleurgesteld waardeloos
  pt: absurdo decepcionado horrível inaceitável péssimo
  other: пожалуйста ужасно 失望 生气 垃圾 麻烦 お願いします

function_words:
  en: a able about actually after again ago ahead all almost already also always am an and another
    any anybody anymore anyone anything anyway are aren't around as ask asked asking assist
    assistance at away back be because been before being bit both btw but by came can can't cannot
    cant chat come could couldn't day days did didn't didnt do does doesn't doesnt doing don't done
    dont each either else enough even ever every everything few find for from get gets getting give
    go goes going gonna got guess guys had hadn't has hasn't have haven't having he he's heard help
    helped helping her here hers him his hope how however i i'd i'll i'm i've if im in instead into
    is isn't issue issues it it's its ive just keep keeps know last let let's lets like little look
    looking looks lot make many may maybe me mean might mine more most much must my myself name need
    needed needs never next no nobody none nope nor not nothing now of off on once one only onto or
    other our ours out over own possible pretty problem problems question questions quite rather
    really regarding said same say says see seem seems shall she she's should since so some somebody
    someone something soon sounds still such take tell than that that's thats the their them then
    there there's these they they're thing things think this those though thought three through time
    times to today told too tried try trying two u until up ur us use very via wanna want wanted
    wants was wasn't way we we'd we'll we're we've went were what what's whats whatever when
    whenever where where's whether which while who why will with without won't wondering wont would
    wouldn't yesterday yet you you'd you'll you're you've your yours
  de: aber als auch auf aus bei bin bis brauche da das dass dem den denn der des die diese dieser
    doch du ein eine einem einen einer es für frage gibt hab habe haben hat heute hier ich ihnen ihr
    ihre immer ist jetzt kann kein keine können mal mehr mein meine meinem meinen meiner mich mir
    mit möchte nach nein nicht nichts noch nur oder schon sehr seit sich sie sind tag und uns viel
    vielen vom von wann warum wenn werden wie wieder wir wird wirklich wo wurde zu zum zur
  es: al algo aún ayuda como cómo con cuando de del donde dónde el ella en eso esta está este esto
    estoy fue gustaría ha hace han hay la las le lo los más mi mis muchas mucho muy nada necesito
    para pero por porque puede puedo que qué quiero se si sin su sus también te tengo tiene todavía
    todo tu un una uno usted y ya yo
  fr: à ai au aux avec avez beaucoup c'est ça ce cette comment dans elle est et été il j'ai je les
    leur ma mais mes moi mon n'ai n'a n'est ne nous ou où par pas peux plus pour pourquoi qui s'il
    sont suis sur toujours tout très une votre voudrais vous
  it: ancora che ci dei della di e è gli ho mia mio molto nel non per perché più posso questo sono
    vorrei
  nl: aan bij dat deze dit een geen heb heeft het hoe ik kan maar met mij mijn naar niet nog om ook
    op van voor waar wat wel wil zijn
  pt: ainda ao com é em estou eu foi isso já mais mas meu minha muito na não o os preciso quero tem
    tenho um uma você
  other: а в вы и как меня мне мой моя на не но по с у что это я 我 的 了 吗 呢 啊 吧 です ます

# What stands before a person's name.
name_cues:
  en: dr mr mrs ms named
  other: herr frau heiße llamo señor señora sr sra m'appelle mme chiamo chamo heet зовут

# For naming: what stands before a noun; what may begin a name; and "log" and "in" of "log in".
determiners:
  en: a an the my our your
  other: der den dem ein eine einen mein meine meinem meinen meiner el la las los mi mis un una le
    les ma mes mon une il mia mio een het mijn meu minha uma
negations:
  en: can't cannot cant didn't doesn't hasn't haven't isn't never no not unable won't
  other: kein keine nicht pas non não niet geen не
phrasal_verbs:
  en: check checked locked log logged logging pick send sent set sign signed switch switching taken
    top turn turning
particles:
  en: back in off on out up
